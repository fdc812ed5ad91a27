"""A lesson's experiment that means something only on a real model."""

import os
from collections.abc import Callable

from google import genai
from google.genai import errors

from haru_lib.chat import TurnFailed
from haru_lib.model import LiveError, current_mode, make_client
from haru_lib.views.markup import note, show, tag

_HOW = (
    " 실제 모델이 있어야 하는 실험이고, 보지 않아도 다음으로 넘어갈 수 있습니다. 해 보려면 0장 5절을 따라 .env 파일에 "
    "HARU_MODE=local(키 없이) 또는 HARU_MODE=live(Gemini 키)를 적고 커널을 다시 시작하세요."
)


def on_real_model(experiment: Callable[[genai.Client], object]) -> None:
    """local이나 live 모드이면 클라이언트를 넘겨 experiment를 실행합니다. 다른 모드에서는 켜는 법만 알려 줍니다."""
    mode = current_mode()
    if mode not in ("local", "live") or os.environ.get("HARU_RECORDING"):  # no replay would ever ask for its replies
        show(note("info", tag("b", "", f"{mode} 모드라서 건너뜁니다."), _HOW))
        return
    try:
        experiment(make_client())
    except TurnFailed as error:
        show(note("warn", tag("b", "", "모델이 턴을 끝내지 못했습니다."), f" 이것도 실험의 결과입니다. {error}"))
    except (LiveError, errors.APIError) as error:
        show(note("bad", tag("b", "", "모델의 답을 받지 못했습니다."), f" {error}"))
