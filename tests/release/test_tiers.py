import json
import re
from dataclasses import replace

import av
import numpy as np
import pytest

from baton_assets.home.withdrawals import Withdrawn, begin_withdrawal
from baton_assets.release import spot_check
from baton_assets.release.publishing import Released, release
from baton_assets.release.request import Request
from baton_assets.release.spot_check import SpotCheck
from baton_assets.support.verification import verify
from baton_models import Benchmark
from baton_models.support.errors import UsageError
from tests.drives import device
from tests.homes import files_holding, withdraw_routes
from tests.release.planted import VIN

pytestmark = pytest.mark.slow

FOR_ADA = {"recipient": "Ada Quill", "purpose": "a study of merges"}
PASSENGER, DRIVER = np.s_[16:42, 12:36], np.s_[16:42, 64:88]


def detail(video, region):
    with av.open(video) as container:
        pixels = next(container.decode(video=0)).to_ndarray(format="rgb24")[region].astype(float)
    return np.abs(np.diff(pixels[::3, ::3], 2, axis=1)).mean()


def signed(home, request):
    return release(home, "v1", replace(request, sign_off=release(home, "v1", request).code))


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--tier", "derived"], "--recipient and --purpose"),
        (["--tier", "derived", "--recipient", "Ada", "--purpose", " "], "needs --purpose"),
        (["--tier", "restricted", "--recipient", "Ada", "--purpose", "x"], "needs --identity-check"),
        (["--recipient", "Ada"], "--tier derived"),
        (["--sign-off", "abc"], "without --video"),
    ],
)
def test_what_a_tier_needs(baton, arguments, said):
    assert said in baton("release", "v1", *arguments, code=2).err


def test_the_derived_tier_waits_for_its_sign_off_and_is_logged(corpus, detector, tmp_path):
    route_id, out = corpus.route_ids(device(2))[0], tmp_path / "out"
    asked = ["release", "v1", "--tier", "derived", "--out", out, "--route", route_id]
    asked += ["--recipient", FOR_ADA["recipient"], "--purpose", FOR_ADA["purpose"]]
    code = corpus(*asked, code=1).out.split()[-1]
    assert not out.exists()
    (page,) = corpus.home.versions.glob("v1/runs/spot_checks/*.html")
    links = re.findall(r'(?:src|href)="(.+?)"', page.read_text())
    assert len(links) == 2 and all((page.parent / link).is_file() for link in links)

    corpus(*asked, "--sign-off", code)
    assert Benchmark(out).routes["route_id"].to_list() == [route_id]
    (video,) = out.glob("video/*.mp4")
    assert video.name == f"{route_id}-qcamera-0.mp4"
    assert detail(video, PASSENGER) < detail(video, DRIVER) / 3
    assert not files_holding(out, VIN)
    assert "Recipient: Ada Quill" in (out / "LICENSE").read_text()
    assert not verify(out).faults
    (entry,) = json.loads(corpus("releases", "--format", "json").out)
    assert entry.items() >= (FOR_ADA | {"tier": "derived", "sign_off": code}).items()
    assert not files_holding(corpus.path / "dagster", *FOR_ADA.values(), str(out))
    assert f"{out} (derived tier, given to Ada Quill)" in corpus("withdraw", device(2)).out
    assert str(out) not in corpus("withdraw", device(0)).out


def test_a_sign_off_holds_for_one_request_and_one_set_of_videos(corpus, detector, tmp_path):
    request = Request("derived", tmp_path / "out", **FOR_ADA)
    check = release(corpus.home, "v1", request)
    request = replace(request, sign_off=check.code)
    assert isinstance(release(corpus.home, "v1", replace(request, recipient="Someone else")), SpotCheck)

    patches = tmp_path / "patches.csv"
    patches.write_text(f"video,start_s,end_s,left,top,right,bottom\n{check.clips[0].name},0,0.5,0.3,0,1,1\n")
    patched = release(corpus.home, "v1", replace(request, patches=patches))
    assert isinstance(patched, SpotCheck)
    assert isinstance(release(corpus.home, "v1", replace(request, patches=patches, sign_off=patched.code)), Released)
    assert detail(next(tmp_path.glob("out/video/*.mp4")), DRIVER) < detail(check.clips[0].blurred, DRIVER) / 3
    # The boxes stay in force for another tier, without their file, after someone else's withdrawal.
    withdraw_routes(corpus.home, corpus.route_ids(device(0)))
    assert release(corpus.home, "v1", Request(video=True)).clips[0].blurred == patched.clips[0].blurred

    patches.write_text("video,start_s,end_s,left,top,right,bottom\nother.mp4,0,1,0,0,1,1\n")
    with pytest.raises(UsageError, match=r"not other\.mp4"):
        release(corpus.home, "v1", replace(request, out=None, patches=patches))


def test_cabin_video_is_for_the_restricted_tier_and_a_withdrawal_takes_all_video(corpus, detector):
    restricted = signed(corpus.home, Request("restricted", identity_check="passport", **FOR_ADA)).path
    public = signed(corpus.home, Request(video=True)).path
    cameras = [sorted(file.name.split("-")[1] for file in out.glob("video/*.mp4")) for out in (restricted, public)]
    assert cameras == [["dcamera", "qcamera"], ["qcamera"]]
    (cabin,) = restricted.glob("video/*dcamera*")
    assert detail(cabin, PASSENGER) < detail(cabin, DRIVER) / 3
    assert restricted.stat().st_mode & 0o077 == 0

    withdraw_routes(corpus.home, corpus.route_ids(device(2))[:1])
    assert not [file for kind in ("mp4", "png", "html") for file in corpus.path.rglob(f"*.{kind}")]
    assert not verify(restricted).faults and not verify(public).faults


def test_blurring_gives_way_to_a_withdrawal(corpus, detector, monkeypatch):
    def detect(pixels, camera):
        begin_withdrawal(corpus.home, [], corpus.route_ids(device(0)))
        return np.empty((0, 5))

    monkeypatch.setattr(spot_check, "load_detector", lambda: detect)
    with pytest.raises(Withdrawn):
        release(corpus.home, "v1", Request(video=True))
    assert not list(corpus.path.rglob("*.mp4"))
