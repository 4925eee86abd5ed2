"""The name by which Jupyter's settings know the server extensions in `course/`."""


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "posenc.course.stills"}, {"module": "posenc.course.sockets"}]
