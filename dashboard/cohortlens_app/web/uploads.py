"""The routes that take an upload in chunks. assets/upload.js is the other end."""

from flask import Blueprint, Response, request

from cohortlens.cohorts.importing.uploads import begin_upload, open_upload, receive
from cohortlens.errors import InputError

LARGEST_REQUEST = 256 * 1024**2

routes = Blueprint("uploads", __name__, url_prefix="/uploads")


@routes.before_request
def limit_size() -> None:
    request.max_content_length = LARGEST_REQUEST


@routes.errorhandler(InputError)
def explain(error: InputError) -> Response:
    return Response(str(error), 400, mimetype="text/plain")


@routes.errorhandler(OSError)
def explain_disk(error: OSError) -> Response:
    text = f"The upload stopped: {error.strerror}. Put that right, and drop the same files to carry on."
    return Response(text, 507, mimetype="text/plain")


@routes.post("")
def begin() -> dict[str, str | int]:
    """Take a list of [name, size, time of last change], and say how much of it is here already."""
    listed = request.get_json()
    if not isinstance(listed, list) or not all(map(_is_file, listed)):
        raise InputError("An upload starts with a list of its files' names, sizes and times.")
    upload = begin_upload([tuple(file) for file in listed])
    return {"id": upload.id, "received": upload.received()}


@routes.put("/<identity>/<int:offset>")
def chunk(identity: str, offset: int) -> dict[str, int]:
    """Take the bytes from `offset` on, and say where to continue."""
    return {"received": receive(open_upload(identity), offset, request.stream)}


def _is_file(entry: object) -> bool:
    match entry:
        case [str(name), int(size), int()]:
            return 0 < len(name) <= 4096 and size >= 0
    return False
