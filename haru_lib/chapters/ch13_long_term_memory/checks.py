"""Checks for the assignment of chapter 13."""

from haru_lib.chapters.ch13_long_term_memory.citing import (
    NO_ANSWER,
    cites,
    finds_sources_anywhere,
    no_grounds,
    reads_every_source,
    refuses_invented,
    refuses_uncited,
)
from haru_lib.chapters.ch13_long_term_memory.extremes import (
    extreme_chunks,
    extreme_edits,
    extreme_facts,
    extreme_notes,
    extreme_sources,
    extreme_tables,
)
from haru_lib.chapters.ch13_long_term_memory.forgetting import forgets, forgets_both_or_neither, keeps_the_rest
from haru_lib.chapters.ch13_long_term_memory.indexing import builds_index, embeds_in_batches, updates_index
from haru_lib.chapters.ch13_long_term_memory.predictions import match_prediction
from haru_lib.chapters.ch13_long_term_memory.ranking import (
    close_notes,
    close_scores,
    counts_any_form,
    many_chunks,
    many_notes,
    nearest_notes,
    only_matches,
    rare_first,
    top_chunks,
    top_notes,
    top_notes_at_any_bar,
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
    "extreme_edits",
    "extreme_facts",
    "extreme_tables",
    "extreme_chunks",
    "extreme_notes",
    "extreme_sources",
    "finds_sources_anywhere",
    "counts_any_form",
    "top_notes_at_any_bar",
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
