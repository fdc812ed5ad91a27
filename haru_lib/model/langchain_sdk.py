"""A real LangChain chat model on one of our clients.

It is Gemini's own integration. `ChatOpenAI` on the chat-completions route would drop the thought signatures, and the
second request of every tool turn would be refused.
"""

import langsmith
from google import genai
from langchain_google_genai import ChatGoogleGenerativeAI

from haru_lib.model.client import make_client
from haru_lib.model.rules import has_fixed_sampling
from haru_lib.model.settings import GEMINI_MODEL

__all__ = ["make_langchain_model"]


def make_langchain_model(client: genai.Client | None = None) -> ChatGoogleGenerativeAI:
    """A chat model that sends through `client` (default: `make_client()`, which follows the mode).

    It also turns LangSmith tracing off for the process: a variable left by another project would upload every message.
    """
    langsmith.configure(enabled=False)
    model = ChatGoogleGenerativeAI(
        model=GEMINI_MODEL,
        api_key="unused",  # for the client that the model builds, which is replaced below
        vertexai=False,
        use_interactions_api=False,
        temperature=None if has_fixed_sampling(GEMINI_MODEL) else 0,  # LangChain warns of one that is ignored
        max_retries=1,  # attempts: the live transport retries
    )
    model.client = client or make_client()
    return model
