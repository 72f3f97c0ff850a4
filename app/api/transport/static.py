"""The pages that need no token: the console, GraphiQL, and their static files."""

import json
from pathlib import Path
from string import Template
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from app.runtime.settings import Settings

CONSOLE = Path(__file__).parents[2] / "console"
CDN = "https://unpkg.com/"
LOCAL_COPIES = "/console/npm/"

_PINNED_FILES = list(json.loads((CONSOLE / "graphiql/pins.json").read_bytes()))
_GRAPHIQL_PAGE = Template((CONSOLE / "graphiql/index.html").read_text(encoding="utf-8"))

POLICY = {
    "default-src": "'none'",
    "script-src": "'self'",
    "style-src": "'self'",
    "img-src": "'self'",
    "connect-src": "'self'",
    "base-uri": "'none'",
    "form-action": "'none'",
    "frame-ancestors": "'none'",
}


def page_headers(policy: dict[str, str]) -> dict[str, str]:
    return {
        "Content-Security-Policy": "; ".join(f"{name} {sources}" for name, sources in policy.items()),
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "no-referrer",
        "Cross-Origin-Opener-Policy": "same-origin",
        # Always revalidated, so that an upgrade never mixes old modules with new ones.
        "Cache-Control": "no-cache",
    }


# Trusted Types make the browser refuse any string that would be parsed as markup.
_CONSOLE_HEADERS = page_headers(POLICY | {"require-trusted-types-for": "'script'"})


class _ConsoleFiles(StaticFiles):
    def file_response(self, *args: Any, **kwargs: Any) -> Response:
        response = super().file_response(*args, **kwargs)
        response.headers.update(_CONSOLE_HEADERS)
        return response


def routes(settings: Settings) -> list[BaseRoute]:
    async def to_console(request: Request) -> Response:
        return RedirectResponse(f"{settings.path_prefix}/console")

    async def console(request: Request) -> Response:
        return FileResponse(CONSOLE / "index.html", headers=_CONSOLE_HEADERS)

    def local_copy(request: Request) -> Response:
        # Only the pinned files are served, whatever else the folder holds.
        name, folder = request.path_params["name"], settings.graphiql_dir
        if folder is None or name not in _PINNED_FILES or not (folder / name).is_file():
            raise HTTPException(404)
        return FileResponse(folder / name, headers=_CONSOLE_HEADERS | {"Cache-Control": "max-age=86400"})

    return [
        Route("/", to_console),
        Route("/console", console),
        Route("/console/", to_console),
        Route(LOCAL_COPIES + "{name:path}", local_copy),
        Mount("/console", _ConsoleFiles(directory=CONSOLE)),
    ]


def graphiql(settings: Settings, path: str) -> Response:
    if path.endswith("/"):  # the page's links are relative, and would lead below it
        return RedirectResponse(f"{settings.path_prefix}/graphql", headers={"Vary": "Accept"})
    source = LOCAL_COPIES if settings.graphiql_dir else CDN
    # The CDN serves anybody's code, so the policy names files and not the host.
    outside = [] if settings.graphiql_dir else [CDN + name for name in _PINNED_FILES]
    policy = POLICY | {
        "script-src": " ".join(["'self'", *(url for url in outside if url.endswith(".js"))]),
        # GraphiQL's dialogs add style elements, and its style sheet embeds its fonts.
        "style-src": " ".join(["'self' 'unsafe-inline'", *(url for url in outside if url.endswith(".css"))]),
        "font-src": "data:",
    }
    page = _GRAPHIQL_PAGE.substitute(source=source)
    return HTMLResponse(page, headers=page_headers(policy) | {"Vary": "Accept"})
