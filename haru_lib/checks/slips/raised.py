"""Slips that show in the words of an exception."""

import re

from haru_lib.checks.mistake import Mistake

NOT_CALLED = Mistake(
    "function-not-called", "함수를 부르지 않고 이름만 적었습니다. 이름 뒤에 괄호를 붙여야 실행되고 값이 나옵니다."
)
NESTED = Mistake(
    "list-nested",
    "리스트 안에 리스트가 통째로 들어갔습니다. append나 [ ]로 감싸지 말고 extend나 +로 이으세요.",
)

# By a pattern in "NameOfError: its words". The first that matches counts.
_SLIPS = {
    r"builtin_function_or_method|'(method|function)' object is not|type (method|function) is not": Mistake(
        NOT_CALLED.id, "값이 올 자리에 함수가 있습니다. 이름 뒤에 괄호를 빠뜨렸는지, 인자의 순서가 맞는지 보세요."
    ),
    r"Invalid checkpointer.*Received (ABCMeta|type)": NOT_CALLED,
    r"'list' object has no attribute '(parts|role|model_dump\w*)'": Mistake(
        "list-taken-for-message",
        "메시지 하나가 올 자리에 리스트가 있습니다. 하나만 꺼내 넘기세요. 리스트를 이력에 이을 때는 extend를 씁니다.",
    ),
    r"'(str|list|dict|int|bool)' object is not callable": Mistake(
        "value-called", "함수가 아닌 값을 괄호로 불렀습니다. response.text 같은 값에는 괄호를 붙이지 않습니다."
    ),
    r"'(Content|Part|Function\w+|ChatCompletion\w+|Turn)' object is not subscriptable": Mistake(
        "object-read-with-brackets", "딕셔너리가 아닌 객체입니다. 대괄호가 아니라 call.name처럼 점으로 꺼내세요."
    ),
    r"for Content\nparts\.\d+\n.*input_value=\[": NESTED,
    r"for Content\n .*input_value=\[": Mistake(
        "list-taken-for-message", "메시지 하나를 받는 곳에 리스트를 넘겼습니다. for로 돌며 하나씩 넘기세요."
    ),
    r"max_turns는 1 이상.*받은 값: 0": Mistake(
        "zero-turns-passed",
        "max_turns에 0을 넘겼습니다. 0인 경우는 따로 다루고, range로 턴 수를 돌면 1부터 시작하세요.",
    ),
    r"content parts are required": Mistake(
        "non-message-in-history", "이력에 메시지 대신 빈 리스트가 들어 있습니다. 리스트를 [ ]로 다시 감싸지 마세요."
    ),
    r"'Content' object has no attribute '(append|extend)'": Mistake(
        "message-taken-for-list", "메시지 하나에는 덧붙일 수 없습니다. 이력은 [메시지]처럼 리스트로 시작하세요."
    ),
    r"(append|add)\(\) takes exactly one argument \([2-9]": Mistake(
        "pair-not-in-tuple", "한 번에 값 하나만 넣을 수 있습니다. 짝은 append((a, b))처럼 괄호로 한 번 더 묶으세요."
    ),
    r"'str' object has no attribute 'function_declarations'": Mistake(
        "tool-not-a-function", "도구 목록에 이름(문자열)이 들어 있습니다. 이름은 견줄 때만 쓰고, 함수를 담으세요."
    ),
    r"ToolCall' object has no attribute '(name|args|arguments)'": Mistake(
        "sdk-shapes-mixed", "OpenAI 형식의 호출에서 이름은 call.function.name, 인자는 call.function.arguments입니다."
    ),
    r"for Function(Call|Response)\n(args|response)\n.*input_type=str": Mistake(
        "arguments-not-parsed", "딕셔너리가 들어갈 자리에 문자열을 넣었습니다. JSON 문자열은 json.loads로 푸세요."
    ),
    r"'NoneType' object has no attribute '(response|args)'": Mistake(
        "part-kind-not-checked",
        "호출이나 결과가 없는 조각을 읽었습니다. 그 조각의 function_call, function_response가 None인지 먼저 보세요.",
    ),
    r"'dict' object has no attribute '(add|append|extend)'": Mistake(
        "dict-taken-for-list", "딕셔너리에 덧붙이려 했습니다. {}는 딕셔너리이고, 빈 리스트는 [], 빈 집합은 set()입니다."
    ),
    r"for \+=?: 'dict' and 'list'": Mistake(
        "dict-taken-for-list", "딕셔너리에 리스트를 이으려 했습니다. 딕셔너리에서 키로 리스트를 먼저 꺼내세요."
    ),
    r"'dict' object has no attribute '(parts|model_dump\w*)'": Mistake(
        "dict-taken-for-message",
        "딕셔너리를 Gemini의 메시지처럼 다뤘습니다. trim이나 is_turn_start 같은 함수는 types.Content만 받습니다.",
    ),
    r"'dict' object has no attribute": Mistake(
        "dict-read-with-dot", '딕셔너리의 값을 점(.)으로 꺼내려 했습니다. 딕셔너리["키"]처럼 대괄호를 쓰세요.'
    ),
    r"string indices must be integers": Mistake(
        "text-taken-for-dict",
        "문자열을 딕셔너리처럼 읽었습니다. .items() 없이 돌면 키만 나오고, JSON은 풀기 전에는 문자열입니다.",
    ),
    r"Incorrect number of bindings|execute expected at most 2|parameters are of unsupported type": Mistake(
        "sql-values-mismatched",
        "SQL의 ?와 값이 맞지 않습니다. ?에는 따옴표를 치지 말고, 값은 튜플 하나로 주세요. 하나뿐이면 (값,)입니다.",
    ),
}

_TOO_FEW_ARGUMENTS = r"missing \d+ required"
# These have many causes, so they say where to look and name no misconception.
_HINTS = {
    r"NoneType": "값이 None입니다. 기본값, 없는 키의 get, return이 없는 함수에서 None이 오지 않는지 보세요.",
    r"^IndexError": "없는 자리를 꺼냈습니다. 그 리스트가 비었거나 생각보다 짧을 때를 살펴보세요.",
    r"^KeyError": "없는 키를 꺼냈습니다. 철자를 보고, 없을 수도 있는 키는 in이나 get으로 다루세요.",
    r"'list' object has no attribute": "그 값은 이미 리스트입니다. 무엇을 돌려받았는지 print해 보세요.",
    r"object has no attribute": "그 값에는 그런 이름이 없습니다. 오류에 적힌 타입이 생각한 것과 같은지 보세요.",
    _TOO_FEW_ARGUMENTS: "오류에 적힌 인자 없이 함수를 불렀습니다. 부르려던 것이 아니면 괄호를 떼세요.",
}


def mistake_behind(error: BaseException, line: str) -> Mistake:
    """`line` is the last of the student's lines that ran."""
    name = type(error).__name__
    words = f"{name}: {error}"
    for pattern, mistake in _SLIPS.items():
        if re.search(pattern, words):
            return mistake
    advice = [f"코드를 실행하다가 {name} 오류가 났습니다."]
    if line.startswith(f"raise {name}"):
        advice.append("직접 쓴 raise가 실행됐습니다. 그 줄에 이르는 조건과 오류의 종류가 문제와 같은지 보세요.")
    elif re.search(_TOO_FEW_ARGUMENTS, words) and not line:
        advice.append("문제에 적힌 대로 불렀는데 인자가 모자랍니다. def 줄의 매개변수와 기본값을 문제와 견주어 보세요.")
    elif re.search(_TOO_FEW_ARGUMENTS, words) and line.startswith("raise "):
        advice.append("낼 오류를 만들다가 난 오류입니다. 잡은 오류를 다시 내려면 뒤에 아무것도 없이 raise만 쓰세요.")
    else:
        advice += [hint for pattern, hint in _HINTS.items() if re.search(pattern, words)][:1]
    return Mistake(f"raised-{name}", " ".join(advice))
