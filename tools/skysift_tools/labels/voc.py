"""Pascal VOC: an XML file for each picture."""

from pathlib import Path

from lxml import etree

from skysift.errors import InputError
from skysift_tools.labels.label import Label, Sheet, between, number
from skysift_tools.labels.pictures import Pictures

_PARSER = etree.XMLParser(resolve_entities=False, no_network=True)


def read_voc(path: Path, pictures: Pictures) -> list[Sheet]:
    """Nothing, for XML of another kind."""
    try:
        root = etree.fromstring(path.read_bytes(), _PARSER)
    except etree.XMLSyntaxError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    except OSError as error:
        raise InputError.about(path, error) from error
    if root.tag != "annotation":
        return []
    # Files get renamed in pairs, and the name inside goes stale.
    picture = pictures.beside(path) or pictures.named(root.findtext("filename", ""), path)
    if picture is None:
        raise InputError(f"{path}: there is no picture of that name")

    labels = []
    for thing in root.iterfind("object"):
        corners = []
        for tag in ("xmin", "ymin", "xmax", "ymax"):
            corner = thing.find(f"bndbox/{tag}")
            if corner is None:
                raise InputError(f"{path}, line {thing.sourceline}: the object has no {tag}")
            corners.append(number(corner.text or "", f"{path}, line {corner.sourceline}"))
        where, name = f"{path}, line {thing.sourceline}", thing.findtext("name", "").strip()
        if not name:
            raise InputError(f"{where}: the object has no name")
        difficult = thing.findtext("difficult", "").strip().lower() in ("1", "true")
        labels.append(Label(name, between(*corners), where, difficult))
    width, height = (root.findtext(f"size/{side}", "").strip() for side in ("width", "height"))
    size = (int(width), int(height)) if width.isdecimal() and height.isdecimal() else None
    return [Sheet(picture, path, labels, stated_size=size)]
