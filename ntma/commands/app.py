from argparse import ArgumentParser, Namespace

SUMMARY = "open the web app"


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="127.0.0.1", help="the address to bind (default: this machine only)"
    )
    parser.add_argument("--port", type=port, help="default: the first free one from 8501")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    parser.add_argument("--workspace", metavar="DIR", help="where studies are kept (default: ~/.ntma)")


def port(text: str) -> int:
    if not 0 <= int(text) < 2**16:
        raise ValueError(text)
    return int(text)


def run(arguments: Namespace) -> None:
    from ntma.launcher import launch

    launch(
        host=arguments.host,
        port=arguments.port,
        browser=not arguments.no_browser,
        workspace=arguments.workspace,
    )
