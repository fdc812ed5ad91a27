"""The interactions that a server would remember, in memory and within bounds."""

import json
import threading
from collections import OrderedDict
from dataclasses import asdict, dataclass

from haru_lib.model.fields import Json
from haru_lib.model.origin import Origin
from haru_lib.model.wire import Refusal

MAX_INTERACTIONS = 1000
MAX_BYTES = 50_000_000


@dataclass(frozen=True)
class Stored:
    interaction: Json  # as it was answered
    asked: list[Json]  # the steps of its input
    earlier: list[Json]  # all steps before those, so that it outlives the interactions that it follows
    origin: str

    @property
    def conversation(self) -> list[Json]:
        return [*self.earlier, *self.asked, *self.interaction["steps"]]


class InteractionStore:
    """When it is full, the interaction that was used longest ago goes."""

    def __init__(self, max_interactions: int = MAX_INTERACTIONS, max_bytes: int = MAX_BYTES) -> None:
        self._max_interactions, self._max_bytes = max_interactions, max_bytes
        self._kept: OrderedDict[str, str] = OrderedDict()  # as JSON, which gives each one's size
        self._bytes = 0
        self._lock = threading.Lock()

    def put(self, stored: Stored) -> None:
        text = json.dumps(asdict(stored))
        with self._lock:
            self._bytes += len(text) - len(self._kept.pop(stored.interaction["id"], ""))
            self._kept[stored.interaction["id"]] = text
            while len(self._kept) > self._max_interactions or self._bytes > self._max_bytes:
                self._bytes -= len(self._kept.popitem(last=False)[1])

    def get(self, interaction_id: str) -> Stored:
        with self._lock:
            self._require(interaction_id)
            self._kept.move_to_end(interaction_id)
            return Stored(**json.loads(self._kept[interaction_id]))

    def delete(self, interaction_id: str) -> Origin:
        """Returns where the deleted one had come from."""
        with self._lock:
            self._require(interaction_id)
            text = self._kept.pop(interaction_id)
            self._bytes -= len(text)
        return Origin(json.loads(text)["origin"])

    def _require(self, interaction_id: str) -> None:
        if interaction_id not in self._kept:
            raise Refusal(
                f"Interaction {interaction_id[:100]!r} was not found. [하루: store=False로 만들었거나, 지웠거나, "
                f"커널을 다시 시작했거나, 최근 {self._max_interactions:,}개에서 밀려난 것입니다.]",
                404,
            )
