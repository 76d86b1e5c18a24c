"""Videos whose pixels tell what they are: road frames are grey and brighten with time, and cabin frames are red."""

import av
import numpy as np

SECONDS, FPS, WIDTH, HEIGHT = 40, 10, 96, 64
PLATE = (0.6, 0.6, 0.9, 0.9)


def road_frame(time_s):
    """With a chequered patch that stands for a number plate."""
    pixels = np.full((HEIGHT, WIDTH, 3), round(20 + 5 * time_s), np.uint8)
    rows, columns = np.indices((16, 24)) // 4
    pixels[40:56, 60:84] = (255 * ((rows + columns) % 2))[..., None]
    return pixels


def shown_time(pixels):
    return (pixels[: len(pixels) // 4, : pixels.shape[1] // 4].mean() - 20) / 5


def plate_contrast(pixels):
    return pixels[42:54, 62:82].std()


def is_cabin(pixels):
    return pixels[..., 0].mean() > pixels[..., 2].mean() + 100


def write_videos(folder):
    red = np.full((HEIGHT, WIDTH, 3), (230, 0, 0), np.uint8)
    for name, frame_at in (("qcamera", road_frame), ("dcamera", lambda _: red)):
        with av.open(folder / f"{name}.mp4", "w") as container:
            container.metadata["comment"] = "planted-secret"
            stream = container.add_stream("libx264", FPS, {"preset": "veryfast", "crf": "8", "g": "25"})
            stream.codec_context.width, stream.codec_context.height = WIDTH, HEIGHT
            for index in range(SECONDS * FPS):
                container.mux(stream.encode(av.VideoFrame.from_ndarray(frame_at(index / FPS), "rgb24")))
            container.mux(stream.encode())


def decoded(file):
    with av.open(file) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]
