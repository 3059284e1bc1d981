"""The banner tables of a report."""

from collections.abc import Iterator
from functools import partial
from typing import Literal

from ntma.errors import InputError
from ntma.report import banners
from ntma.report.content.blocks import Block, Data, Heading, Paragraph
from ntma.report.content.material import Material
from ntma.report.options import default_banner
from ntma.report.wording import quoted


def banner(material: Material) -> Iterator[Block]:
    """Of all mentions to read. Where there is tone, the spreadsheets add the complaints and the praise."""
    study = material.study
    options = material.options
    columns = default_banner(study, material.columns) if options.banner is None else options.banner
    if not columns:
        return
    names: dict[Literal["mentions", "complaints", "praise"], str] = {"mentions": "Banner"}
    if study.has_tone:
        names |= {"complaints": "Banner of complaints", "praise": "Banner of praise"}
    for measure, name in names.items():
        try:
            found = study.crosstab(
                columns,
                measure=measure,
                filters=material.filters,
                weighted=options.weighted,
                smallest=options.smallest_group,
            )
        except InputError as reason:
            if options.banner is not None:
                raise
            yield Paragraph(str(reason), "note")
            return
        found = banners.relabelled(found, material.labels)
        small_print = banners.small_print(found)
        if measure == "mentions":
            for column, table in banners.banner_tables(found):
                yield Heading(f"{found.description}: {quoted(column)}")
                yield table
                yield Paragraph(small_print, "note")
        yield Data(
            name,
            f"{found.description}. {small_print}",
            found.table.copy,
            leads=measure == "mentions",
            layout=partial(banners.lay_out, found, f"{material.name}. {material.scope}".rstrip(". ")),
        )
