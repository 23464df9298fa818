"""python -m tools.pictures  makes the README's pictures from the samples. It needs Chromium."""

import asyncio
import re
from io import StringIO
from pathlib import Path
from tempfile import TemporaryDirectory

from rich.console import Console
from rich.terminal_theme import MONOKAI

from sokudiss.capture.file import CaptureFile
from sokudiss.pipeline.options import Options
from sokudiss.pipeline.pipeline import Pipeline
from sokudiss.pipeline.report import Report
from sokudiss_cli.browser.app import Browser
from sokudiss_cli.browser.loader import Loader
from sokudiss_cli.page.page import render_page
from sokudiss_cli.views.overview import print_overview
from tools.chromium import run_chromium

_ROOT = Path(__file__).parents[1]
_TOUHOU = _ROOT / "sample_captures/soku_synthetic.pcap"
_RETROARCH = _ROOT / "sample_captures/retroarch_desync.pcap"
_WIDTH = 1100


def _report(path: Path) -> Report:
    with CaptureFile(path) as capture:
        return Pipeline(capture, charts=True).run()


def _photograph(html: str, name: str, height: int) -> None:
    with TemporaryDirectory() as folder:
        page = Path(folder, "page.html")
        page.write_text(html, encoding="utf-8")
        picture = _ROOT / "docs/pictures" / f"{name}.png"
        picture.parent.mkdir(exist_ok=True)
        run_chromium(page, f"--screenshot={picture}", f"--window-size={_WIDTH},{height}")


def _photograph_terminal(svg: str, name: str) -> None:
    size = re.search(r'viewBox="0 0 ([\d.]+) ([\d.]+)"', svg)
    assert size
    height = round(_WIDTH * float(size[2]) / float(size[1]))
    _photograph(f'<meta charset="utf-8"><body style="margin:0">{svg}', name, height)


def _overview() -> str:
    console = Console(file=StringIO(), record=True, width=100, force_terminal=True)
    print_overview(_report(_TOUHOU), console)
    return console.export_svg(title=f"sokudiss {_TOUHOU.name}", theme=MONOKAI)


async def _browser(loader: Loader) -> str:
    app = Browser(loader, "soku.message != GAME_INPUT")
    app.title = f"sokudiss browse {_TOUHOU.name}"
    async with app.run_test(size=(110, 32)) as pilot:
        await pilot.pause(2)
        await pilot.press("t", "slash", *"frames 61-90", "enter")
        await pilot.pause(1)
        await pilot.press(*"jjjjkkkk", "exclamation_mark", "tab", *"j" * 6)
        await pilot.pause(1)
        return app.export_screenshot()


if __name__ == "__main__":
    _photograph_terminal(_overview(), "overview")
    with CaptureFile(_TOUHOU) as source, Loader(source, Options()) as started:
        _photograph_terminal(asyncio.run(_browser(started)), "browser")
    _photograph(render_page(_report(_RETROARCH), _RETROARCH.name), "report", 1500)
