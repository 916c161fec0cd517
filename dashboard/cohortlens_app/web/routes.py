"""The routes that serve files: previews and exports."""

import io

from flask import Blueprint, Response, request, send_file

from cohortlens.errors import InputError
from cohortlens_app.catalogue.options import read_options
from cohortlens_app.export.files import view_file
from cohortlens_app.export.render import NoChrome, Renderer
from cohortlens_app.export.sizes import PrintOptions
from cohortlens_app.figures.pictures import encode, preview_by_key
from cohortlens_app.web.card import study_for

routes = Blueprint("files", __name__)


@routes.errorhandler(InputError)
def explain(error: InputError) -> Response:
    return Response(str(error), 503 if isinstance(error, NoChrome) else 400, mimetype="text/plain")


@routes.get("/image/<key>/<int:row>")
def image(key: str, row: int) -> Response:
    content, media_type = encode(preview_by_key(key, row, request.args.get("size", 256, type=int)))
    return Response(content, mimetype=media_type, headers={"Cache-Control": "private, max-age=3600"})


@routes.get("/export/<view>/<part>.<suffix>")
def export(view: str, part: str, suffix: str) -> Response:
    query = request.args.to_dict(flat=False)
    study, found = study_for(view, query)
    if (result := study.ready_result()) is None:
        raise InputError("This result is not ready. Open its page and wait for it first.")
    with Renderer() as renderer:
        name, content = view_file(
            study, found, study.draw(found, result), part, suffix, read_options(PrintOptions, query), renderer
        )
    return send_file(io.BytesIO(content), as_attachment=True, download_name=name)
