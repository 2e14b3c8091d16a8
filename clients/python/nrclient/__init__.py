"""Renders pictures and video frames through nr-server. It uses a daemon if one is running, and otherwise
starts a server of its own.

    restored = nrclient.render(PIL.Image.open("photo.jpg"))
    halfway = nrclient.interpolate(one_frame, the_next)

    with nrclient.Session(1280, 720, model="nvngx_dlssnr.dll") as session:
        for frame in frames:
            show(session.process(frame))
"""

from ._library import library as _loaded
from ._pictures import interpolate, render
from ._session import Error, Session

__all__ = ["Error", "Session", "interpolate", "render"]
__version__: str = _loaded.nrc_version().decode()
