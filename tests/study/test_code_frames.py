import io

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ntma import InputError
from ntma.corpus import Upload
from ntma.study import read_code_frame
from ntma.study.code_frames import code_frame_and_notes
from ntma.study.codes import Code, as_typed, typed_code_frame

NAMES = [Code("Waiting time"), Code("Parking"), Code("Staff")]
DESCRIBED = [Code("Waiting time", "Too long"), Code("Parking", "Spaces"), Code("Staff", "")]
HEADED = [Code("Waiting time", "", "Access"), Code("Parking", "", "Access"), Code("Staff", "", "Care")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Waiting time\nParking\nStaff\n", NAMES),
        ("Topics\nWaiting time\n\nParking\nStaff\n", NAMES),
        ("Code,Label\n1,Waiting time\n2,Parking\n3,Staff\n", NAMES),
        ("Code,Description\n1,Waiting time\n2,Parking\n3,Staff\n", NAMES),
        ("Waiting time,Too long\nParking,Spaces\nStaff,\n", DESCRIBED),
        ("Code description;Code name\nToo long;Waiting time\nSpaces;Parking\n;Staff\n", DESCRIBED),
        ("Thema;Beschreibung\nWaiting time;Too long\nParking;Spaces\nStaff;\n", DESCRIBED),
        ("Theme,Sub-theme\nAccess,Waiting time\n,Parking\nCare,Staff\n", HEADED),
        ("Net,Code\nAccess,\n,Waiting time\n,Parking\nCare,\n,Staff\n", HEADED),
        ("name,description,heading\nWaiting time,,Access\nParking,,\n", [HEADED[0], NAMES[1]]),
        ("Category,Description\nWaiting time,Too long\nParking,Spaces\nStaff,\n", DESCRIBED),
        ("Section,Code\nAccess,Waiting time\nAccess,Parking\nAccess,Other\nCare,Staff\nCare,Other\n", HEADED),
        ("Block,Code\nAccess,Waiting time\n,Parking\nCare,Staff\n", HEADED),
        ("Code,Parent code\nWaiting time,Access\nParking,Access\nStaff,Care\n", HEADED),
        ("Category,Sub category\nAccess,Waiting time\nAccess,Parking\nCare,Staff\n", HEADED),
        ("Waiting time\nParking\n99. Other (specify)\nStaff\nMisc.\n", NAMES),
        ("name\nOther patients\n", [Code("Other patients")]),
        ("name\nParking\n", [NAMES[1]]),
        (
            "Food, drink\nPrice\nStaff\nSeats\n",
            [Code(name) for name in ("Food, drink", "Price", "Staff", "Seats")],
        ),
    ],
)
def test_frames_as_people_save_them(text, expected):
    assert read_code_frame(Upload("frame.csv", text.encode())) == expected


def test_what_is_left_out_is_named():
    table = pd.DataFrame({"Code": ["Parking", "Other"], "Added by": ["Ann", "Bo"]})
    codes, (other, unused) = code_frame_and_notes(table)
    assert codes == [Code("Parking")] == typed_code_frame("Parking\nOther | the rest")
    assert "“Other”" in other and "“Added by”" in unused


def test_a_workbook_and_a_table():
    table, book = pd.DataFrame(HEADED), io.BytesIO()
    table.to_excel(book, index=False)
    assert read_code_frame(table) == read_code_frame(Upload("frame.xlsx", book.getvalue())) == HEADED


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("name\nParking\nparking\n", "twice"),
        ("name,description\nA,x\n,Spaces\n", "no name"),
        ("name,heading\n,Access\n,Care\n", "no topics"),
    ],
)
def test_a_bad_frame_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        read_code_frame(Upload("frame.csv", text.encode()))


def test_a_typed_frame():
    typed = "Staff: rude\n\n# Access\n Parking | spaces,  charges\n#metoo\tfrom a sheet"
    assert typed_code_frame(typed) == [
        Code("Staff: rude"),
        Code("Parking", "spaces, charges", "Access"),
        Code("#metoo", "from a sheet", "Access"),
    ]


words = st.text("ab:,é 酒", max_size=6).map(lambda text: " ".join(text.split()))


@settings(derandomize=True, max_examples=50, deadline=None)
@given(st.lists(st.builds(Code, words.filter(bool), words, words), unique_by=lambda code: code.name))
def test_a_frame_survives_the_box_it_is_typed_in(codes):
    assert typed_code_frame(as_typed(codes)) == codes
