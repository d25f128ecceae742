"""Print each person whom skysift starts to follow. Needs only pyzmq and msgpack.

python subscriber.py [ENDPOINT]
"""

import sys

import msgpack
import zmq

endpoint = sys.argv[1] if len(sys.argv) > 1 else "tcp://127.0.0.1:5555"
socket = zmq.Context().socket(zmq.SUB)
socket.connect(endpoint)
socket.subscribe("detections")
socket.subscribe("health")

seen = set()
while True:
    # `health` comes each second, so silence is a fault and not an empty field.
    if not socket.poll(5000):
        print(f"nothing heard from {endpoint} for 5 s", file=sys.stderr)
        continue
    topic, body = socket.recv_multipart()
    message = msgpack.unpackb(body)
    if topic == b"detections":
        for track in message["tracks"]:
            if (message["run"], track["id"]) not in seen:
                seen.add((message["run"], track["id"]))
                print(f"frame {message['frame']}: person {track['id']} at {track['bbox']}", flush=True)
    elif message["state"] == "ended":
        sys.exit(message["error"])
    elif message["warnings"]:
        print(message["state"], *message["warnings"], sep="; ", file=sys.stderr)
