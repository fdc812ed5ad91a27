"""Checks for the assignment of chapter 13."""

from haru_lib.chapters.ch13_long_term_memory.citing import (
    NO_ANSWER,
    cites,
    no_grounds,
    reads_every_source,
    refuses_invented,
    refuses_uncited,
)
from haru_lib.chapters.ch13_long_term_memory.forgetting import forgets, forgets_both_or_neither, keeps_the_rest
from haru_lib.chapters.ch13_long_term_memory.indexing import builds_index, embeds_in_batches, updates_index
from haru_lib.chapters.ch13_long_term_memory.predictions import match_prediction
from haru_lib.chapters.ch13_long_term_memory.ranking import (
    close_notes,
    close_scores,
    many_chunks,
    many_notes,
    nearest_notes,
    only_matches,
    rare_first,
    top_chunks,
    top_notes,
)
from haru_lib.chapters.ch13_long_term_memory.remembering import (
    expires,
    keeps_apart,
    keeps_quotes,
    recorded_visits,
    replaces,
)
from haru_lib.chapters.ch13_long_term_memory.stage import new_db

__all__ = [
    "NO_ANSWER",
    "builds_index",
    "cites",
    "close_notes",
    "close_scores",
    "embeds_in_batches",
    "expires",
    "forgets",
    "forgets_both_or_neither",
    "keeps_apart",
    "keeps_quotes",
    "keeps_the_rest",
    "many_chunks",
    "many_notes",
    "match_prediction",
    "nearest_notes",
    "new_db",
    "no_grounds",
    "only_matches",
    "rare_first",
    "reads_every_source",
    "recorded_visits",
    "refuses_invented",
    "refuses_uncited",
    "replaces",
    "top_chunks",
    "top_notes",
    "updates_index",
]
