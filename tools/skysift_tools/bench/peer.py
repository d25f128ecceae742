"""The peer: SAHI and Ultralytics YOLO26n on OpenVINO, with ByteTrack. A script for the peer's own environment.

    peer.py FOLDER          export the model into FOLDER
    peer.py FOLDER VIDEO    search the video, and print a line for each frame
    peer.py FOLDER VIDEO TRACKER    link the detections on standard input, a line a frame, and print the tracks

It gets each choice that makes it faster: no extra pass over the whole frame, and random weights, which find nothing
and so leave nothing to merge or track.
"""

import json
import os
import sys
from pathlib import Path

SLICE_PX, OVERLAP = 640, 0.2


def keep_offline(folder: Path) -> None:
    """No usage reports, no downloads, and no settings left in the user's home."""
    os.environ.update(HOME=str(folder), YOLO_CONFIG_DIR=str(folder), YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false")
    (folder / "intel").mkdir(exist_ok=True)
    (folder / "intel" / "openvino_telemetry").write_text("0")
    os.chdir(folder)

    import ultralytics

    ultralytics.settings.update(sync=False)


def export() -> None:
    from ultralytics import YOLO

    YOLO("yolo26n.yaml").export(format="openvino", imgsz=SLICE_PX)


def search(video: str) -> None:
    import cv2
    import numpy as np
    import supervision
    import zmq
    from sahi import AutoDetectionModel
    from sahi.predict import get_sliced_prediction
    from trackers import ByteTrackTracker

    model = AutoDetectionModel.from_pretrained("ultralytics", model_path="yolo26n_openvino_model", device="cpu")
    tracker, capture = ByteTrackTracker(), cv2.VideoCapture(video)
    with zmq.Context() as context, context.socket(zmq.PUB) as socket:
        socket.bind("tcp://127.0.0.1:0")
        while (frame := capture.read())[0]:
            found = get_sliced_prediction(
                cv2.cvtColor(frame[1], cv2.COLOR_BGR2RGB),
                model,
                slice_height=SLICE_PX,
                slice_width=SLICE_PX,
                overlap_height_ratio=OVERLAP,
                overlap_width_ratio=OVERLAP,
                perform_standard_pred=False,
                verbose=0,
            ).object_prediction_list
            corners = np.array([each.bbox.to_xyxy() for each in found]).reshape(-1, 4)
            tracks = tracker.update(
                supervision.Detections(corners, confidence=np.array([e.score.value for e in found]))
            )
            line = json.dumps({"tracks": tracks.xyxy.tolist()})
            socket.send_string(line)
            print(line, flush=True)


def link(video: str, name: str) -> None:
    """Detections are rows of x, y, w, h and score. Tracks are rows of id, x, y, w and h."""
    import cv2
    import numpy as np
    import supervision
    import trackers

    capture = cv2.VideoCapture(video)
    tracker = getattr(trackers, name)(frame_rate=capture.get(cv2.CAP_PROP_FPS))
    for line in sys.stdin:
        rows, frame = np.reshape(json.loads(line), (-1, 5)), capture.read()[1]
        found = supervision.Detections(supervision.xywh_to_xyxy(rows[:, :4]), confidence=rows[:, 4])
        tracks = tracker.update(found, frame if name == "BoTSORTTracker" else None)
        pairs = zip(tracks.tracker_id.tolist(), supervision.xyxy_to_xywh(tracks.xyxy).tolist(), strict=True)
        print(json.dumps([[number, *box] for number, box in pairs if number >= 0]))


if __name__ == "__main__":
    keep_offline(Path(sys.argv[1]))
    if sys.argv[3:]:
        link(*sys.argv[2:])
    elif sys.argv[2:]:
        search(sys.argv[2])
    else:
        export()
