"""dbGaP data dictionaries: what each variable's codes mean."""

from xml.etree import ElementTree

from picv import limits
from picv.errors import InputError, require
from picv.io.text import InputFile, whole_lines


def read_dictionary(file: InputFile) -> dict[str, dict[str, str]]:
    """Each variable's labels by code, in the file's order."""
    pieces, size = [], 0
    for piece in whole_lines(file.read_bytes(), file):
        limits.check(
            size := size + len(piece), limits.XML_CHARACTERS, f"{file}, characters", "Is it a data dictionary?"
        )
        pieces.append(piece)
    text = "\n".join(pieces).strip()
    require(
        "<!ENTITY" not in text,
        f"{file} defines XML entities, which can expand past the limit of {limits.XML_CHARACTERS:,} characters.",
    )
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise InputError(f"{file} is not well-formed XML ({error}). Download it again.") from None
    return {
        variable.findtext("name", "").strip(): {
            value.attrib["code"].strip(): " ".join((value.text or "").split())
            for value in variable.findall("value")
            if "code" in value.attrib
        }
        for variable in root.iter("variable")
    }
