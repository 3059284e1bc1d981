"""A PowerPoint template, ours or the user's, and the places on its slides."""

import io
import zipfile
from copy import deepcopy
from typing import Any, NamedTuple

from lxml.etree import XMLSyntaxError
from pptx import Presentation
from pptx.enum.shapes import PP_PLACEHOLDER
from pptx.exc import PythonPptxError
from pptx.opc.constants import RELATIONSHIP_TYPE
from pptx.oxml import parse_xml
from pptx.oxml.ns import nsdecls
from pptx.util import Pt

from ntma.errors import InputError
from ntma.report.typesetting import TEMPLATES

HEIGHT = 540  # slides are laid out at this height, in points, and then scaled to the template's
GUTTER = 28
_FOOTER_HEIGHT = 40
_KICKER_HEIGHT = 20
_LARGEST = 200_000_000  # bytes, unpacked
_BODIES = (PP_PLACEHOLDER.OBJECT, PP_PLACEHOLDER.BODY)
_FURNITURE = (PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER, PP_PLACEHOLDER.DATE)


class Box(NamedTuple):
    """In points."""

    left: float
    top: float
    width: float
    height: float

    @property
    def lengths(self) -> tuple[int, ...]:
        return tuple(map(Pt, self))

    def split(self, fraction: float) -> tuple["Box", "Box"]:
        left = (self.width - GUTTER) * fraction
        right = self._replace(left=self.left + left + GUTTER, width=self.width - GUTTER - left)
        return self._replace(width=left), right

    def below(self, gap: float) -> "Box":
        return self._replace(top=self.top + gap, height=self.height - gap)


def _opened(data: bytes) -> Any:
    """A .potx differs from a .pptx only in the type that it declares, which python-pptx refuses."""
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as given, zipfile.ZipFile(file := io.BytesIO(), "w") as copy:
            if sum(member.file_size for member in given.infolist()) > _LARGEST:
                raise InputError(
                    "The template is too large. Delete its slides and videos, and save it again."
                )
            for name in given.namelist():
                content = given.read(name)
                if name == "[Content_Types].xml":
                    content = content.replace(b".template.main+xml", b".presentation.main+xml")
                copy.writestr(name, content)
        return Presentation(file)
    except InputError:
        raise
    except (zipfile.BadZipFile, KeyError, ValueError, XMLSyntaxError, PythonPptxError) as error:
        raise InputError("The template is no PowerPoint file. Save it as .pptx or .potx.") from error


def _of_type(holder: Any, *types: PP_PLACEHOLDER) -> list[Any]:
    return [shape for shape in holder.placeholders if shape.placeholder_format.type in types]


def _body_area(layout: Any) -> int:
    """Zero unless the layout has a title over one box of content, and nothing else to fill in."""
    titles = _of_type(layout, PP_PLACEHOLDER.TITLE)
    bodies = _of_type(layout, *_BODIES)
    if len(titles) != 1 or not bodies or any(shape.top is None for shape in (*titles, *bodies)):
        return 0
    body = max(bodies, key=lambda shape: shape.width * shape.height)
    is_upright = not body._element.xpath(".//a:bodyPr[@vert and @vert != 'horz']")
    return body.width * body.height if is_upright and titles[0].top < body.top else 0


class Template:
    def __init__(self, data: bytes | None = None) -> None:
        self.deck = _opened(data or (TEMPLATES / "slides.pptx").read_bytes())
        layouts = [layout for master in self.deck.slide_masters for layout in master.slide_layouts]
        if not any(map(_body_area, layouts)):
            raise InputError(
                "The template has no layout with a title above a box of content, such as “Title and "
                "Content”. Add one under View › Slide Master in PowerPoint."
            )
        self._content = max(layouts, key=_body_area)
        covers = [layout for layout in layouts if _of_type(layout, PP_PLACEHOLDER.CENTER_TITLE)]
        self._cover = covers[0] if covers else self._content
        self._scale = self.deck.slide_height / Pt(HEIGHT)
        self._remove_slides()

        self.title = self.box_of(_of_type(self._content, PP_PLACEHOLDER.TITLE)[0])
        area = self.box_of(max(_of_type(self._content, *_BODIES), key=lambda box: box.width * box.height))
        if data is None:
            self.kicker = self.title._replace(top=self.title.top - _KICKER_HEIGHT, height=_KICKER_HEIGHT)
            area = area._replace(height=area.height + _FOOTER_HEIGHT + 8)
        else:  # what lies outside its boxes may hold a logo
            self.kicker = area._replace(height=_KICKER_HEIGHT)
            area = area.below(_KICKER_HEIGHT)
        self.body = area._replace(height=area.height - _FOOTER_HEIGHT - 6)
        self.footer = area.below(area.height - _FOOTER_HEIGHT)._replace(width=0.94 * area.width)

    def box_of(self, shape: Any) -> Box:
        lengths = (shape.left, shape.top, shape.width, shape.height)
        return Box(*(length / Pt(1) / self._scale for length in lengths))

    def _remove_slides(self) -> None:
        root = self.deck.element
        for slide in root.xpath("p:sldIdLst/p:sldId"):
            self.deck.part.drop_rel(slide.rId)
        # Sections and custom shows list slides, and PowerPoint asks to repair a list of missing ones.
        lists = "p:sldIdLst/p:sldId | p:custShowLst | p:extLst/p:ext[*[local-name() = 'sectionLst']]"
        for element in root.xpath(lists):
            element.getparent().remove(element)

    def add_slide(self, *, cover: bool = False) -> tuple[Any, Any]:
        """The slide, and its box for text. Unless it is the cover, it has the layout's number and footer."""
        layout = self._cover if cover else self._content
        slide = self.deck.slides.add_slide(layout)
        boxes = _of_type(slide, PP_PLACEHOLDER.SUBTITLE) or _of_type(slide, *_BODIES)
        text = max(boxes, key=lambda box: box.width * box.height, default=None)
        for shape in [] if cover else _of_type(layout, PP_PLACEHOLDER.SLIDE_NUMBER, PP_PLACEHOLDER.FOOTER):
            copy = deepcopy(shape._element)
            copy.nvSpPr.cNvPr.set("id", str(slide.shapes._next_shape_id))
            slide.shapes._spTree.append(copy)
        return slide, text

    def _finish(self, slide: Any) -> None:
        """Remove the boxes that were left empty, and bring what was laid out to the template's size."""
        lettered = []
        for shape in list(slide.shapes):
            if shape.is_placeholder and not (shape.has_text_frame and shape.text_frame.text):
                shape._element.getparent().remove(shape._element)
            elif not (shape.is_placeholder and shape.placeholder_format.type in _FURNITURE):
                lettered.append(shape._element)
                if shape.has_chart:
                    lettered.append(shape.chart._chartSpace)
        measures = (
            ".//a:off/@x | .//a:off/@y | .//a:ext/@cx | .//a:ext/@cy | .//a:gridCol/@w | .//a:tr/@h"
            " | .//a:rPr/@sz | .//a:defRPr/@sz | .//a:spcPts/@val | .//a:pPr/@marL | .//a:pPr/@indent"
        )
        for measure in (found for element in lettered for found in element.xpath(measures)):
            measure.getparent().set(measure.attrname, str(round(int(measure) * self._scale)))

    def _register_notes_master(self) -> None:
        """python-pptx makes one without listing it, and Keynote then refuses the deck."""
        root = self.deck.element
        if not root.xpath("p:notesMasterIdLst"):
            link = self.deck.part.relate_to(self.deck.notes_master.part, RELATIONSHIP_TYPE.NOTES_MASTER)
            entry = f'<p:notesMasterId r:id="{link}"/>'
            listing = parse_xml(f"<p:notesMasterIdLst {nsdecls('p', 'r')}>{entry}</p:notesMasterIdLst>")
            root.sldMasterIdLst.addnext(listing)

    def saved(self) -> bytes:
        for slide in self.deck.slides:
            self._finish(slide)
        self._register_notes_master()
        self.deck.save(file := io.BytesIO())
        return file.getvalue()
