"""The options that name a language model, shared by the commands that ask one."""

import os
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from ntma.errors import InputError

if TYPE_CHECKING:
    from ntma.coders import LanguageModel


def add_model(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("the language model", "A key is read from NTMA_LM_KEY.").add_argument
    add("--model", metavar="NAME", help="as `ntma models` lists it")
    add("--server", metavar="ADDRESS", help="default: NTMA_LM_URL, or else Ollama on this computer")
    add("--send-to", metavar="HOST", help="confirms that this host, off this computer, may have the texts")


def add_language(parser: ArgumentParser) -> None:
    parser.add_argument("--language", help="to write in, such as German (default: that of the answers)")


def address_of(arguments: Namespace) -> str:
    from ntma.coders.server import ADDRESS_VARIABLE, OLLAMA

    return arguments.server or os.environ.get(ADDRESS_VARIABLE) or OLLAMA


def model_of(arguments: Namespace) -> "LanguageModel":
    from ntma.coders import LanguageModel

    if not arguments.model:
        raise InputError("Name the model with --model. `ntma models` lists those that a server has.")
    return LanguageModel(address_of(arguments), arguments.model, send_to=arguments.send_to)
