"""A model that follows a script, behind the two APIs that agents' programs speak."""

import json

import servers


class Script:
    """Calls each tool of CALLS in turn, a name and its arguments, and then says ANSWER."""

    def __init__(self, calls, answer="All done."):
        self.calls, self.answer = calls, answer
        self.results = {}  # what the agent said that each call gave, by its number

    def next_call(self):
        number = len(self.results)
        return (f"call_{number}", *self.calls[number]) if number < len(self.calls) else None

    def hear(self, call, result):
        self.results[int(call.removeprefix("call_"))] = result

    def serve(self, connection):
        servers.web(connection, type("Scripted", (Model,), {"script": self}))


class Model(servers.Web):
    script: Script

    def stream(self, events):
        lines = (f"event: {each['type']}\ndata: {json.dumps(each)}\n\n".encode() for each in events)
        self.reply_in_chunks(lines, {"Content-Type": "text/event-stream"})

    def page_settings(self):
        """The key's organization has set none, and no limits."""
        self.reply(b"", 404)

    page_policy_limits = page_settings

    def page_messages(self):
        request = json.loads(self.body)
        for message in request["messages"]:
            for block in message["content"] if isinstance(message["content"], list) else []:
                if block["type"] == "tool_result":
                    self.script.hear(block["tool_use_id"], block["content"])
        # A request with no tools is on the side, as for a session's title.
        if call := request.get("tools") and self.script.next_call():
            block = {"type": "tool_use", "id": call[0], "name": call[1], "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(call[2])}
        else:
            block = {"type": "text", "text": ""}
            delta = {"type": "text_delta", "text": self.script.answer}
        usage = {"input_tokens": 1, "output_tokens": 1}
        message = {"id": f"msg_{len(servers.requests)}", "type": "message", "role": "assistant"}
        message |= {"model": request["model"], "content": [], "usage": usage}
        ending = {"stop_reason": "tool_use" if call else "end_turn"}
        self.stream(
            [
                {"type": "message_start", "message": message},
                {"type": "content_block_start", "index": 0, "content_block": block},
                {"type": "content_block_delta", "index": 0, "delta": delta},
                {"type": "content_block_stop", "index": 0},
                {"type": "message_delta", "delta": ending, "usage": usage},
                {"type": "message_stop"},
            ]
        )

    def page_responses(self):
        for item in json.loads(self.body)["input"]:
            if item.get("type", "").endswith("_call_output"):
                self.script.hear(item["call_id"], item["output"])
        if not (call := self.script.next_call()):
            text = {"type": "output_text", "text": self.script.answer}
            item = {"type": "message", "role": "assistant", "content": [text]}
        elif isinstance(call[2], str):
            item = {"type": "custom_tool_call", "input": call[2]}
        else:
            item = {"type": "function_call", "arguments": json.dumps(call[2])}
        item |= {"call_id": call[0], "name": call[1]} if call else {}
        response = {"id": f"resp_{len(servers.requests)}"}
        self.stream(
            [
                {"type": "response.created", "response": response},
                {"type": "response.output_item.done", "item": item},
                {"type": "response.completed", "response": response},
            ]
        )
