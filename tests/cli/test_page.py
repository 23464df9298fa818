import re
import shutil
from html.parser import HTMLParser

import pytest

from sokudiss_cli.page.axes import axis
from tests.support import touhou
from tests.support.command import refusal, sokudiss
from tests.support.paths import SAMPLES
from tools.chromium import run_chromium

needs_chromium = pytest.mark.skipif(
    not shutil.which("chromium"), reason="chromium is not installed"
)


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.html, self.tags, self.attributes, self.text = html, set(), [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, data):
        self.text += data


def page_of(capture, folder):
    assert sokudiss("report", capture, "-o", folder / "page.html").status == 0
    return Page((folder / "page.html").read_text(encoding="utf-8"))


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*.pcap")), ids=lambda path: path.name)
def test_the_page_fetches_nothing(sample, tmp_path):
    page = page_of(sample, tmp_path)
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert all(value.startswith("#") for name, value in page.attributes if name in ("src", "href"))
    assert not re.search(r"url\(|@import|\bnan\b", page.html)


@pytest.mark.parametrize(
    ("sample", "titles"),
    [
        (
            "soku_synthetic",
            ["round trip (ms)", "loss (%)", "frame rate (frames/s)", "inputs", "deck"],
        ),
        ("retroarch_basic", ["round trip (ms)", "share of the time held"]),
        ("ogar_ffa", ["mass", "path"]),
        ("aoe2_synthetic", ["turn length", "actions"]),
    ],
)
def test_each_game_gets_its_pictures(sample, titles, tmp_path):
    html = page_of(SAMPLES / f"{sample}.pcap", tmp_path).html
    captions = " ".join(
        Page(caption).text for caption in re.findall("<figcaption>.*", html)
    ).lower()
    assert [title for title in titles if title not in captions] == []


def test_findings_come_first_and_are_marked_on_the_plots(tmp_path):
    page = page_of(SAMPLES / "retroarch_desync.pcap", tmp_path)
    assert page.text.index("retroarch.desync") < page.text.index("Peers")
    assert ("href", "#finding-1") in page.attributes


def test_the_size_follows_what_happened_and_not_the_packet_count(tmp_path):
    from tools.games import soku

    sizes = [
        len(page_of(soku.load(n).save(tmp_path / "a.pcap"), tmp_path).html) for n in (6000, 60_000)
    ]
    assert sizes[1] < min(3 * sizes[0], 100_000)


@needs_chromium
def test_a_name_that_is_a_tag_is_text_in_a_real_browser(tmp_path):
    page_of(touhou.joined("<img src=x>").save(tmp_path / "a.pcap"), tmp_path)
    rendered = Page(run_chromium(tmp_path / "page.html", "--dump-dom"))
    assert "<img src=x>" in rendered.text
    assert "img" not in rendered.tags


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 93], ["0", "20", "40", "60", "80", "100"]),
        ([0, 0], ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
    ],
)
def test_ticks_are_round(values, labels):
    assert [label for _, label in axis(values, "").ticks] == labels


def test_a_format_must_be_chosen():
    assert "--json" in refusal("report", SAMPLES / "soku_synthetic.pcap")
