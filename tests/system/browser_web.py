"""The page of nr-client web, in Chromium. make test-web runs these."""

import base64
import io
import os
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from binaries import LARGE, dll
from browser import resize, start_chromium
from daemons import wait_until
from PIL import Image
from programs import BUILD, CLIP, ffmpeg, run
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select
from videos import pixels, psnr
from webs import MOCK, Web, picture

# They share one browser.
pytestmark = [pytest.mark.usefixtures("in_tmp_path"), pytest.mark.xdist_group("browser")]

ON_PATH = {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}

DROP = """
const [name, bytes] = arguments, dataTransfer = new DataTransfer();
dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (c) => c.charCodeAt(0))], name));
document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
"""

READ_PANE = """
const image = document.querySelector(`#${arguments[0]} img`), canvas = document.createElement("canvas");
[canvas.width, canvas.height] = [image.naturalWidth, image.naturalHeight];
canvas.getContext("2d").drawImage(image, 0, 0);
return canvas.toDataURL().split(",")[1];
"""


class Page:
    def __init__(self, browser):
        self.browser = browser
        self.script = browser.execute_script

    def open(self, web):
        self.browser.get(web.address)
        wait_until(lambda: "Loading" not in self.find("#model").text)

    def all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def find(self, selector):
        return wait_until(lambda: self.all(selector))[0]

    def act(self):
        return ActionChains(self.browser, duration=0)

    def press(self, *keys):
        self.act().send_keys(*keys).perform()

    def tab_to(self, selector):
        for _ in range(60):
            if self.script("return document.activeElement.matches(arguments[0])", selector):
                return
            self.press(Keys.TAB)
        raise AssertionError(f"the keyboard does not reach {selector}")

    def drop(self, name, data):
        self.script(DROP, name, base64.b64encode(data).decode())

    def add(self, name):
        self.find("#file-input").send_keys(str(Path(name).resolve()))
        self.settle()

    def settle(self):
        self.find("#stage[data-state=settled] #after img")

    def pane(self, side):
        self.settle()
        return picture(base64.b64decode(self.script(READ_PANE, side)))[..., :3]

    def screen(self, selector="#stage"):
        return np.asarray(Image.open(io.BytesIO(self.find(selector).screenshot_as_png)).convert("RGB"))

    def controls(self):
        return set(
            self.script(
                "return [...document.querySelectorAll('.field:not([hidden])')].map(f => f.dataset.key)"
            )
        )

    def previews(self):
        names = self.script("return performance.getEntriesByType('resource').map((entry) => entry.name)")
        return [parse_qs(urlsplit(name).query) for name in names if "/preview" in name]


@pytest.fixture(scope="module")
def chromium():
    with start_chromium(1000, 700) as browser:
        yield browser


@pytest.fixture
def page(chromium, tmp_path):
    resize(chromium, 1000, 700)
    chromium.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path / "saved")}
    )
    yield Page(chromium)
    chromium.get("about:blank")
    # Refused requests are logged too, but no script may fail or break the page's policy.
    assert [entry for entry in chromium.get_log("browser") if entry["source"] != "network"] == []


@pytest.fixture
def web(page, tmp_path, request):
    with Web(tmp_path / "web", env=getattr(request, "param", None)) as started:
        page.open(started)
        yield started


def noisy(name, frames=1, size="160:96", *options):
    noise = f"crop={size},format=gbrp,noise=alls=40:allf=t"
    ffmpeg("-stream_loop", -1, "-i", CLIP, "-frames:v", frames, "-vf", noise, *options, name)
    return name


def test_the_split_and_the_key_show_the_right_pixels(page, web):
    page.drop("photo.png", Path(noisy("photo.png")).read_bytes())
    run(BUILD / "nr-client", "video", "photo.png", "out.png")
    original, result = (np.asarray(Image.open(name)) for name in ("photo.png", "out.png"))
    page.settle()
    page.find("#zoom [value='1']").click()

    def shown():
        """The top of the picture, clear of the handle's knob."""
        return page.screen("#before img")[:20]

    def is_split_at(x):
        now = shown()
        return np.array_equal(now[:, : x - 6], original[:20, : x - 6]) and np.array_equal(
            now[:, x + 6 :], result[:20, x + 6 :]
        )

    assert psnr(original, result) < 30 and is_split_at(80)
    page.act().click_and_hold(page.find("#handle")).move_by_offset(-40, 0).release().perform()
    assert is_split_at(40) and page.find("#handle").get_attribute("aria-valuenow") == "25"
    page.act().key_down("o").perform()
    assert np.array_equal(shown(), original[:20])
    page.act().key_up("o").perform()
    page.find("#mode [value=side]").click()
    assert np.array_equal(page.screen("#before img"), original)
    assert np.array_equal(page.screen("#after img"), result)


def test_a_slider_and_the_timeline_give_the_command_lines_picture(page, web):
    page.add(noisy("clip.mov", 4, "160:96", "-c:v", "png"))
    slider = page.find("[data-key=local_structure] [type=range]")
    page.act().click_and_hold(slider).move_by_offset(-70, 0).release().perform()
    value = page.find("#option-local_structure").get_attribute("value")
    page.find("#frame").send_keys(Keys.END)
    run(BUILD / "nr-client", "video", "clip.mov", "out_%d.png", "--local-structure", value)
    assert 0 < float(value) < 1 and "4 of 4" in page.find("#time").text
    assert np.array_equal(page.pane("after"), Image.open("out_4.png"))

    before = len(page.previews())
    page.script(
        "for (let i = 0; i <= 50; i++) { arguments[0].value = 1 - i / 50; arguments[0].oninput(); }",
        page.find("#option-intensity"),
    )
    assert np.array_equal(page.pane("after"), page.pane("before"))
    assert {query["intensity"][0] for query in page.previews()[before:]} <= {"0.98", "0"}


def test_a_job_survives_a_kill_and_its_download_is_the_command_lines(page, tmp_path):
    """It begins on the mock device, where that tone makes it slow enough to be killed."""
    with Web(tmp_path / "web", env=MOCK) as web:
        page.open(web)
        page.add(noisy("my clip.mkv", 40, "160:96", "-c:v", "ffv1"))
        Select(page.find("#option-profile")).select_by_value("natural")
        page.find("#option-local_tone").send_keys(Keys.BACKSPACE, "-2")
        Select(page.find("#option-quality")).select_by_value("lossless")
        page.find("#enqueue").click()
        wait_until(lambda: " left" in page.find(".job .state").text)
        web.kill()
        assert "start it again" in page.find("#offline:not([hidden])").text
    with Web(tmp_path / "web") as web:
        page.open(web)
        assert page.find("#files button").text == "my clip.mkv"
        page.find(".job[data-state=done] .download").click()
        wait_until(Path("saved/my clip-nr.mkv").exists)
        command = page.find(".job code").text
        options = "--profile natural --local-tone -2 --quality lossless"
        assert command == f"nr-client video 'my clip.mkv' 'my clip-nr.mkv' {options}"
        run("sh", "-c", command, env=ON_PATH)
        assert pixels("saved/my clip-nr.mkv") == pixels("my clip-nr.mkv")
        page.find("#reset").click()
        page.find(".job .reuse").click()
        assert page.find("#option-profile").get_attribute("value") == "natural"


@pytest.mark.parametrize("web", [MOCK], ids=["mock"], indirect=True)
def test_the_first_visit_and_a_whole_job_by_keyboard(page, web):
    page.tab_to("#noisy-sample")
    page.press(Keys.ENTER)
    page.find("#after img")
    page.tab_to("#handle")
    page.press(Keys.ARROW_RIGHT, Keys.PAGE_UP, "z")
    assert page.find("#handle").get_attribute("aria-valuenow") == "62" and page.all("#stage.zoomed")
    page.press("s", ".")
    assert page.all("#stage[data-mode=side]") and "2 of 45" in page.find("#time").text
    # This makes the mock device slow.
    page.tab_to("#option-local_structure")
    page.press("-5")
    page.tab_to("#enqueue")
    page.press(Keys.ENTER)
    page.find(".job")
    page.tab_to(".cancel")
    page.press(Keys.ENTER)
    page.find(".job[data-state=cancelled]")
    page.press(Keys.ENTER)
    page.find(".job:not([data-state=cancelled])")
    wait_until(lambda: "frames/s" in page.find(".job .state").text)
    page.tab_to(".delete")
    page.press(Keys.ENTER)
    assert page.find(".delete").text == "Really delete?"
    page.press(Keys.ENTER)
    wait_until(lambda: not page.all(".job"))
    assert web.json("GET", "/api/jobs") == []


def test_the_controls_are_those_that_the_model_and_the_file_use(page, web, release):
    table = {
        option["key"] for option in web.json("GET", "/api/options")["options"] if option["scope"] != "job"
    }
    assert table <= {field.get_attribute("data-key") for field in page.all(".field")}
    page.add(noisy("photo.png", 1, "32:32"))
    assert {"intensity", "local_structure", "passes"} <= page.controls()
    assert not {"local_tone", "auto_mask", "skin_structure", "scene_cut", "paper_white"} & page.controls()
    Select(page.find("#option-profile")).select_by_value("cinematic")
    assert "local_tone" in page.controls()

    builtin = page.pane("after")
    page.drop("nvngx_dlssnr.dll", dll({LARGE: release.shallow.read_bytes()}))
    wait_until(lambda: "Your model" in page.find("#model").text)
    assert not np.array_equal(page.pane("after"), builtin)
    page.find("#option-auto_mask").click()
    assert "skin_structure" in page.controls()
    page.find("#forget-model").click()
    wait_until(lambda: "Built-in" in page.find("#model").text)
    assert np.array_equal(page.pane("after"), builtin) and "auto_mask" not in page.previews()[-1]


def test_slow_motion_with_no_look(page, web):
    page.add(noisy("clip.mp4", 3, "64:48", "-pix_fmt", "yuv420p"))
    Select(page.find("#option-profile")).select_by_value("natural")
    assert "fps" in page.controls() and not {"slow_motion", "no_render"} & page.controls()
    page.find("[data-key=interpolate] [type=range]").send_keys(Keys.ARROW_RIGHT * 3)
    for key in ("slow_motion", "no_render"):
        page.find(f"#option-{key}").click()
    assert np.array_equal(page.pane("after"), page.pane("before")) and "fps" not in page.controls()
    page.find("#enqueue").click()
    page.find(".job[data-state=done] .view").click()
    wait_until(lambda: page.find("#player video").get_property("videoWidth") == 64)
    assert page.find("#player video").get_property("duration") == pytest.approx(9 / 30, abs=0.01)
    assert page.find(".job code").text.endswith("clip-nr.mp4 --interpolate 4 --slow-motion --no-render")


def test_names_stay_text_and_errors_say_what_to_do(page, tmp_path):
    name = "<img src=x onerror=alert(1)><b>é"
    with Web(tmp_path / "web", "--max-upload", 1) as web:
        page.open(web)
        for data, words in [(b"no picture", "choose a still or a video"), (bytes(1100000), "--max-upload")]:
            page.drop(f"{name}.mp4", data)
            text = page.find(".notice.bad").text
            assert name in text and words in text
            page.find(".notice.bad button").click()
        page.drop(f"{name}.png", Path(noisy("photo.png", 1, "32:32")).read_bytes())
        page.settle()
        page.find("#enqueue").click()
        page.find(".job[data-state=done] .view").click()
        wait_until(lambda: page.find("#player img").get_property("naturalWidth") == 32)
        assert page.find("#player-title").text == f"{name}-nr.png"
        assert page.find(".job strong").text == page.find("#files button").text == f"{name}.png"
        assert not page.all("b, img[src=x]")


def test_a_narrow_window_in_light_and_dark(page, web):
    page.drop(f"{'long_name' * 20}.png", Path(noisy("photo.png", 1, "32:32")).read_bytes())
    page.settle()
    page.find("#enqueue").click()
    page.find(".job[data-state=done]")
    resize(page.browser, 340, 640)
    assert page.script("return document.documentElement.scrollWidth <= document.documentElement.clientWidth")
    page.tab_to("#option-quality")
    assert page.script("return Math.round(document.getElementById('stage').getBoundingClientRect().top)") >= 0
    for scheme, low, high in [("dark", 0, 70), ("light", 200, 255)]:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        page.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
        assert low < page.screen("header").mean() < high
