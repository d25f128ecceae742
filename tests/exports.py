"""Write one small labelled set as each tool exports it."""

import json

import cv2
import numpy as np

WIDTH, HEIGHT = 200, 100
PERSON, CAR = [20, 10, 30, 40], [100, 50, 60, 30]

COCO = json.dumps(
    {
        "images": [{"id": 1, "file_name": "a.png", "width": WIDTH, "height": HEIGHT}],
        "annotations": [
            {"image_id": 1, "category_id": 7, "bbox": PERSON, "iscrowd": 0},
            {"image_id": 1, "category_id": 0, "bbox": CAR},
        ],
        "categories": [{"id": 7, "name": "person"}, {"id": 0, "name": "car"}],
    },
).replace('{"image_id"', '\n{"image_id"')
YOLO = "1 0.175 0.3 0.15 0.4\n0 0.65 0.65 0.3 0.3\n"
VOC = """<annotation><filename>old name.png</filename><size><width>0</width><height>640</height></size>
<object><name>Human</name><bndbox><xmin>20</xmin><ymin>10</ymin><xmax>50.0</xmax><ymax>50</ymax></bndbox></object>
<object><name>car</name><bndbox><xmin>100</xmin><ymin>50</ymin><xmax>160</xmax><ymax>80</ymax></bndbox></object>
</annotation>"""
KITTI = "Pedestrian 0.00 0 -0.2 20 10 50 50 1.8 0.5 1.2 1 1 8 0\nCar 0 0 0 100 50 160 80 0 0 0 0 0 0 0\n"

# None is a picture.
LAYOUTS = {
    "coco": {"images/a.png": None, "labels.json": COCO},
    "coco from roboflow": {"train/a.png": None, "train/_annotations.coco.json": COCO, "README.txt": "Made with love"},
    "coco from cvat": {"images/default/a.png": None, "annotations/instances_default.json": COCO},
    "coco from label studio": {"images/a.png": None, "result.json": COCO.replace("a.png", r"C:\\up\\a.png")},
    "yolo": {"images/train/a.png": None, "labels/train/a.txt": YOLO, "data.yaml": "names:\n  0: car\n  1: person\n"},
    "yolo from roboflow": {"train/images/a.png": None, "train/labels/a.txt": YOLO, "data.yaml": "names: [no, person]"},
    "yolo from labelimg": {"a.png": None, "a.txt": YOLO, "classes.txt": "car\nperson\n", "notes.json": "{}"},
    "yolo from cvat": {"data/a.png": None, "data/a.txt": YOLO, "obj.names": "car\nperson", "train.txt": "data/a.png"},
    "yolo of one class": {"images/a.PNG": None, "labels/a.txt": "0 0.175 0.3 0.15 0.4"},
    "yolo outlines": {"a.png": None, "a.txt": "0 0.1 0.2 0.2 0.1 0.25 0.5"},
    "voc": {"JPEGImages/a.png": None, "Annotations/a.xml": VOC, "ImageSets/Main/train.txt": "a\n"},
    "kitti": {"image_2/a.png": None, "label_2/a.txt": KITTI},
}


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        blank = cv2.imencode(".png", np.zeros((HEIGHT, WIDTH, 3), np.uint8))[1].tobytes()
        path.write_bytes(blank if text is None else text if isinstance(text, bytes) else text.encode())
    return folder
