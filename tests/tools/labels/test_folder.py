import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from tests.exports import COCO, HEIGHT, KITTI, LAYOUTS, PERSON, VOC, WIDTH, YOLO, write

from skysift.errors import InputError
from skysift_engines.networks import VEHICLE_TYPES
from skysift_tools.labels.folder import read_labelled


def people_in(folder, *names):
    return [each.load()[1].round(3).tolist() for each in read_labelled(folder, names)]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("saved", [lambda text: text, lambda text: "\ufeff" + text.replace("\n", " \r\n") + "\r\n\r\n"])
def test_every_export_gives_the_same_person(tmp_path, layout, saved):
    files = {name: text and saved(text) for name, text in LAYOUTS[layout].items()}
    assert people_in(write(tmp_path, files | {"._a.txt": b"\xff\x00"})) == [[PERSON]]


@pytest.mark.parametrize(
    ("layout", "old", "new", "message"),
    [
        ("coco", '"category_id": 0', '"category_id": 3', "labels.json, line 3, annotation 2: category 3"),
        ("coco", '1, "category_id": 7', '2, "category_id": 7', "labels.json, line 2, annotation 1: image 2"),
        ("coco", "30, 40]", "30]", "labels.json, line 2, annotation 1: Expected `array` of length 4"),
        ("coco", "30, 40]", "30, 40,]", "labels.json, line 2: "),
        ("coco", "30, 40]", "-30, 40]", "line 2, annotation 1: the box has a negative"),
        ("coco", "[20,", "[2000,", "line 2, annotation 1: the box lies outside a.png, which is 200x100"),
        ("coco", "a.png", "b.png", "labels.json: there is no picture b.png"),
        ("coco", '"person"', '"osoba"', "known to be a person: 'osoba', 'car'. Name it with --person"),
        ("yolo", "0.65 0.65", "0,65 0,65", "a.txt, line 2: '0,65' is not a number; decimals take a point"),
        ("yolo", "0.65 0.65", "130 65", "a.txt, line 2: YOLO's numbers are shares"),
        ("yolo", "0.65 0.65", "nan 0.65", "a.txt, line 2: YOLO's numbers are shares"),
        ("yolo", " 0.3 0.3", " 0.3", "a.txt, line 2: a YOLO label is a class and four numbers"),
        ("yolo", "\n0 0", "\n2 0", "a.txt, line 2: class 2 is not among the 2"),
        ("yolo", "  1: person", "1: [", "data.yaml: "),
        ("voc", "<xmax>160", "<xmax>1b0", "a.xml, line 3: '1b0' is not a number"),
        ("voc", "<ymin>50</ymin>", "", "a.xml, line 3: the object has no ymin"),
        ("voc", "<xmax>160", "<xmax>90", "a.xml, line 3: the box has a negative"),
        ("voc", "car</name>", "car", "a.xml, line 3: "),
        ("kitti", "80 0 0 0", "80", "a.txt, line 2: a KITTI label has 15 fields, and this has 12"),
        ("kitti", "160", "inf", "a.txt, line 2: the box is not within any picture"),
    ],
)
def test_a_bad_label_names_its_file_and_line(tmp_path, layout, old, new, message):
    write(tmp_path, {name: text and text.replace(old, new) for name, text in LAYOUTS[layout].items()})
    with pytest.raises(InputError, match=re.escape(message)):
        people_in(tmp_path)


def test_classes_with_no_names_are_not_guessed(tmp_path):
    write(tmp_path, {"a.png": None, "a.txt": YOLO})
    with pytest.raises(InputError, match="--person"):
        people_in(tmp_path)
    assert people_in(tmp_path, "1") == [[PERSON]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.json", COCO.replace('"iscrowd": 0', '"iscrowd": 1.0')),
        ("a.xml", VOC.replace("Human</name>", "Human</name><difficult>1</difficult>")),
        ("a.txt", KITTI.replace("Pedestrian", "DontCare")),
    ],
)
def test_each_format_has_its_dont_care_regions(tmp_path, name, text):
    (picture,) = read_labelled(write(tmp_path, {"a.png": None, name: text}), ["car"])
    assert picture.load()[2].tolist() == [PERSON]


def test_equal_names_in_other_folders_keep_their_own_labels(tmp_path):
    files = {"images/train/a.png": None, "images/val/a.png": None, "labels/val/a.txt": "0 .5 .5 1 1"}
    found = read_labelled(write(tmp_path, files | {"labels/train/a.txt": ""}))
    assert {each.sheet.picture.parent.name: len(each.objects) for each in found} == {"train": 0, "val": 1}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"x/a.png": None, "y/a.png": None, "labels/a.txt": YOLO}, "cannot tell whether"),
        ({"a.png": None, "a.txt": KITTI, "a.xml": VOC}, "labelled twice"),
        ({"a.png": None}, "no COCO, YOLO, VOC or KITTI labels"),
        ({"a.png": None, "a.txt": YOLO.encode("utf-16")}, "save it as UTF-8"),
    ],
)
def test_an_ambiguous_folder_says_why(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        people_in(write(tmp_path, files))


def test_a_picture_with_no_file_is_empty_ground_only_in_yolo(tmp_path):
    assert people_in(write(tmp_path / "yolo", LAYOUTS["yolo"] | {"images/train/b.png": None})) == [[PERSON], []]
    assert people_in(write(tmp_path / "voc", LAYOUTS["voc"] | {"JPEGImages/b.png": None})) == [[PERSON]]


@pytest.mark.parametrize("size", [(WIDTH, HEIGHT), (HEIGHT, WIDTH)])
def test_a_turned_photo_is_read_as_the_labelling_tool_saw_it(tmp_path, size):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (WIDTH, HEIGHT)).save(tmp_path / "a.jpg", exif=exif)
    write(tmp_path, {"a.xml": VOC.replace(">0<", f">{size[0]}<").replace(">640<", f">{size[1]}<")})
    assert read_labelled(tmp_path)[0].load()[0].shape[1::-1] == size


def test_a_square_photo_is_turned_whatever_size_is_stated(tmp_path):
    exif, photo = Image.Exif(), Image.new("RGB", (HEIGHT, HEIGHT))
    exif[0x0112] = 3
    photo.paste("white", (0, 0, 20, 20))
    photo.save(tmp_path / "a.jpg", exif=exif)
    write(tmp_path, {"a.xml": VOC.replace(">0<", f">{HEIGHT}<").replace(">640<", f">{HEIGHT}<")})
    assert read_labelled(tmp_path)[0].load()[0][-1, -1].min() > 200


def test_vehicles_get_their_type_and_those_of_no_type_are_dont_care(tmp_path):
    files = {
        "a.png": None,
        "classes.txt": "Lorry\nperson\ntricycle\nmotor",
        "a.txt": "".join(f"{n} .5 .5 .1 .1\n" for n in range(4)),
    }
    (picture,) = read_labelled(write(tmp_path, files), vehicles=True)
    assert [VEHICLE_TYPES[number] for number in picture.types] == ["truck", "two-wheeler"]
    assert [label.name for label in picture.dont_care] == ["tricycle"]


def test_xml_cannot_read_other_files(tmp_path):
    (tmp_path / "secret").write_text("person")
    doctype = f'<!DOCTYPE annotation [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>'
    with pytest.raises(InputError, match="has no name"):
        people_in(write(tmp_path, {"a.png": None, "a.xml": doctype + VOC.replace("Human", "&e;")}))


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(["coco", "yolo", "voc", "kitti"]), st.floats(0, 1), st.integers(0, 6), st.text(max_size=4))
def test_any_damage_gives_sound_boxes_or_a_message(tmp_path_factory, layout, share, cut, junk):
    def damaged(text):
        place = int(share * len(text))
        return text[:place] + junk + text[place + cut :]

    files = {name: text and damaged(text) for name, text in LAYOUTS[layout].items()}
    try:
        found = people_in(write(tmp_path_factory.mktemp("damaged"), files))
    except InputError:
        return
    rows = np.array([box for people in found for box in people]).reshape(-1, 4)
    assert (rows >= 0).all() and (rows[:, :2] + rows[:, 2:] <= (WIDTH + 0.01, HEIGHT + 0.01)).all()
