from argparse import ArgumentParser, Namespace

from ntma.commands import model_options
from ntma.commands.terminal import show, show_table

SUMMARY = "list a server's language models, or try one on made-up answers"


def add_arguments(parser: ArgumentParser) -> None:
    model_options.add_model(parser)


def run(arguments: Namespace) -> None:
    from ntma.coders.server import Server

    if arguments.model:
        tried = model_options.model_of(arguments).try_out()
        show_table([("Made-up answer", "Expected", "It gave"), *tried.to_numpy().tolist()])
    else:
        names = Server(model_options.address_of(arguments), send_to=arguments.send_to).models()
        show("\n".join(names) or "The server has no model yet.")
