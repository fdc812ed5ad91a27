"""Talking to the model. Read in this order: prompt, single, loop, turns, session, stores, blocks, summary, prices.

The loop leans on reply (is the model's message whole?), and on tools and arguments (does the call fit the tool?).
"""

from haru_lib.chat.blocks import trim_in_blocks
from haru_lib.chat.loop import StepLimit, run_tool, run_turn
from haru_lib.chat.prices import Prices, cost
from haru_lib.chat.prompt import SYSTEM, manual_config, user_message
from haru_lib.chat.reply import EmptyReply, TurnFailed, UnfinishedReply
from haru_lib.chat.session import ChatSession
from haru_lib.chat.single import ask, peek
from haru_lib.chat.summary import Summary, fold
from haru_lib.chat.turns import count_tokens, drop_signatures, is_turn_start, split_turns, trim
from haru_lib.chat.usage import Usage

__all__ = [
    "SYSTEM",
    "ChatSession",
    "EmptyReply",
    "Prices",
    "StepLimit",
    "Summary",
    "TurnFailed",
    "UnfinishedReply",
    "Usage",
    "ask",
    "cost",
    "count_tokens",
    "drop_signatures",
    "fold",
    "is_turn_start",
    "manual_config",
    "peek",
    "run_tool",
    "run_turn",
    "split_turns",
    "trim",
    "trim_in_blocks",
    "user_message",
]
