"""Conversations for every chat template to render, as arguments of `apply_chat_template`."""


def say(role, content, **fields):
    return {"role": role, "content": content, **fields}


def tool(name, description, required=None, **properties):
    parameters = {"type": "object", "properties": properties}
    parameters |= {} if required is None else {"required": required}
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}


def call(id, name, arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}


def text(value):
    return {"type": "text", "text": value}


def chat(*messages, **options):
    return {"messages": list(messages), "add_generation_prompt": True, **options}


def finished(*messages, **options):
    return chat(*messages, **options) | {"add_generation_prompt": False}


ODD = "\x1c\u00a0 \"q\" 'a' \\ <b>&amp; {{ x }} {% y %} %s\r\n\t\x00\x7f\u2028"
ODD += " ß İ 😁 \U0010003c\x85\x1f"
ASK, ANSWER = say("user", "What now?"), say("assistant", "This.")
SYSTEM = say("system", "  Answer in French.\n")
SEARCH = tool(
    "search",
    'Finds "things" in <docs>\n& more, später',
    ["query"],
    query={"type": "string", "description": "What's wanted", "minLength": 1},
    limit={"type": "integer", "description": "How many", "default": 10, "maximum": 1e21},
    exact={"type": "boolean", "description": "Whole words", "default": False},
    order={"type": "string", "description": "Order", "enum": ["new", "it's"], "default": "new"},
)
BOOK = tool(
    "book_trip",
    "Books a trip.",
    ["legs", "Who"],
    legs={
        "type": "array",
        "description": "Each leg",
        "items": {
            "type": "object",
            "properties": {"to": {"type": "string"}, "km": {"type": "number", "nullable": True}},
            "required": ["to"],
        },
    },
    Who={
        "type": "object",
        "description": "The traveller",
        "properties": {"name": {"type": "string", "description": "Name"}},
        "additionalProperties": False,
    },
    tags={"type": "array", "description": "Tags", "items": {"type": "string", "enum": ["a", "b"]}},
)
UNIONS = tool(
    "pick",
    "Picks.",
    [],
    either={"type": ["string", "null"], "description": "Maybe", "default": None},
    one={"oneOf": [{"type": "string"}, {"type": "integer", "default": 3}], "description": "One"},
    some={"anyOf": [{"type": "number"}, {"type": "null"}], "description": "Some"},
    level={"type": "integer", "description": "Level", "enum": [1, 2.5, None, True]},
    bare={"type": "array", "description": "No items"},
)
#: Its parameters have the names of a dict's methods and of a schema's own keys.
CLASH = tool(
    "clash",
    "Clashes.",
    ["items"],
    **{name: {"type": "string", "description": name} for name in ("items", "keys", "get", "type")},
)
ARGUMENTS = {
    "query": ODD,
    "numbers": [0, -1, 2**63, 1.0, -0.0, 1e16, 1e-5, 0.1 + 0.2, 5e-324, 123456.789e3],
    "Nested": {"b": [{"c": None}, [], {}], "a": True, "it's": "both ' and \""},
    "nothing": None,
    "flag": False,
    "ratio": 2.50,
}
FIRST, SECOND = call("call00001", "search", {"query": "x"}), call("call00002", "book_trip", {})
CALLING = say("assistant", "", tool_calls=[FIRST])
RESULT = say("tool", '{"hits": 0}', tool_call_id="call00001", name="search")
THOUGHT = say("assistant", "Four.", reasoning_content="\nTwo and two.\n")

CONVERSATIONS = {
    "empty content": finished(say("user", ""), say("assistant", "")),
    "odd text": chat(say("system", ODD), say("user", ODD), say("assistant", ODD), say("user", ODD)),
    "long": finished(SYSTEM, *[ASK, ANSWER] * 6),
    "system alone": chat(SYSTEM),
    "late system": chat(ASK, ANSWER, SYSTEM, ASK),
    "two users": chat(ASK, ASK),
    "assistant first": chat(ANSWER, ASK),
    "other roles": chat(say("developer", "Be kind."), ASK, say("narrator", "Later.")),
    "no content": chat(ASK, {"role": "assistant"}, ASK),
    "number content": chat(say("user", 42)),
    "thinking on": chat(ASK, THOUGHT, ASK, enable_thinking=True, reasoning_effort="high"),
    "thinking off": chat(say("system", "/no_think"), ASK, enable_thinking=False, thinking=False),
    "thinking last": finished(ASK, say("assistant", "So.", thinking="Well"), thinking=True),
    "think tags": finished(
        ASK,
        say("assistant", "<think>a</think> b </think>\n c"),
        ASK,
        say("assistant", "<think>\nx"),
    ),
    "parts": chat(
        say("system", [text("Be "), text("brief.")]),
        say("user", [{"type": "image", "url": "a.png"}, text(" One "), {"type": "video"}]),
        say("assistant", [text("Two")]),
        say("user", [text(ODD), {"type": "audio"}]),
        add_vision_id=True,
    ),
    "documents": chat(ASK, documents=[{"title": "Moon & <sun>", "text": ODD, "doc_id": 1}]),
    "variables": chat(ASK, date_string="1 May 2025", model_identity="I am.", bos_token="<B>"),
    "no tools": chat(ASK, tools=[]),
    "tools": chat(SYSTEM, ASK, tools=[SEARCH, BOOK]),
    "union tools": chat(ASK, tools=[UNIONS]),
    "clashing tools": chat(ASK, tools=[CLASH]),
    "bare tools": chat(ASK, tools=[SEARCH["function"]]),
    "tool without parameters": chat(ASK, tools=[tool("now", "The time.")]),
    "built-in tools": chat(ASK, CALLING, RESULT, builtin_tools=["search", "code_interpreter"]),
    "odd arguments": finished(
        ASK, say("assistant", "Hm.", tool_calls=[call("call00001", "search", ARGUMENTS)])
    ),
    "clashing arguments": finished(
        ASK, say("assistant", "", tool_calls=[call("call00001", "clash", {"items": 1, "get": [2]})])
    ),
    "arguments as text": chat(
        ASK, say("assistant", None, tool_calls=[call("call00001", "search", '{"q": "é"}')]), RESULT
    ),
    "two calls": finished(
        SYSTEM,
        ASK,
        say("assistant", None, tool_calls=[FIRST, SECOND], reasoning="Both."),
        RESULT,
        say("tool", "ok", tool_call_id="call00002", name="book_trip"),
        ANSWER,
        tools=[SEARCH, BOOK],
    ),
    "calls and more": chat(ASK, CALLING, RESULT, ANSWER, ASK, tools=[SEARCH]),
    "empty calls": chat(ASK, say("assistant", "No.", tool_calls=[]), ASK, tools=[SEARCH]),
    "object result": chat(ASK, CALLING, RESULT | {"content": ARGUMENTS}, tools=[SEARCH]),
    "list result": chat(ASK, CALLING, RESULT | {"content": [text("a"), text("b")]}, tools=[SEARCH]),
    "continued": finished(ASK, say("assistant", '{"a": \n'), continue_final_message=True),
    "continued parts": finished(ASK, say("assistant", [text("So ")]), continue_final_message=True),
    "continued thought": finished(ASK, THOUGHT, continue_final_message="reasoning_content"),
}
