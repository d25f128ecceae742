import json

import cv2
import pytest
from tests.scenes import add_person, lawn


@pytest.fixture
def labelled(tmp_path):
    folder, pixels = tmp_path / "labelled", lawn(400, 300)
    (folder / "images").mkdir(parents=True)
    box = add_person(pixels, 200, 150).tolist()
    cv2.imwrite(str(folder / "images" / "a.png"), pixels)
    labels = {
        "images": [{"id": 1, "file_name": "a.png"}],
        "annotations": [{"image_id": 1, "category_id": 7, "bbox": box}],
        "categories": [{"id": 7, "name": "person"}],
    }
    (folder / "labels.json").write_text(json.dumps(labels))
    return folder
