"""Put a chat stream's tool calls together, whatever the server does with `index` and `id`.

Some servers leave them out, some repeat them in every call, and some change them within one call.
"""

import json

from plasticity.models.api import Json


class StreamedCalls:
    def __init__(self) -> None:
        self.calls: list[Json] = []
        self._has_guessed = False

    def add(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        name, arguments = function.get("name"), function.get("arguments") or ""
        if not (name or arguments or fragment.get("id") or fragment.get("extra_content")):
            return
        call = self._continued_by(fragment, name, arguments)
        if call is None:
            call = {"index": fragment.get("index"), "function": {"name": "", "arguments": ""}}
            self.calls.append(call)
        call |= {
            key: fragment[key]
            for key in ("id", "extra_content")
            if fragment.get(key) and key not in call
        }
        call["function"]["name"] = call["function"]["name"] or name or ""
        call["function"]["arguments"] += (
            arguments if isinstance(arguments, str) else json.dumps(arguments)
        )

    def is_trustworthy(self) -> bool:
        """Return False if a broken call may be the server's doing, and so not the model's."""
        has_names = all(call["function"]["name"] for call in self.calls)
        return has_names and (not self._has_guessed or all(map(is_whole, self.calls)))

    def _continued_by(self, fragment: Json, name: object, arguments: object) -> Json | None:
        """Return the call that the fragment belongs to, or None if it begins one."""
        call_id, index, newest = fragment.get("id"), fragment.get("index"), self.calls[::-1]
        same_id = [call for call in newest if call_id and call.get("id") == call_id]
        same_index = [call for call in same_id or newest if call["index"] == index]
        call = next(iter(same_index or same_id or newest), None)
        if call is None:
            return None
        has_new_id = bool(call_id and not same_id and "id" in call)
        if (
            name
            and is_whole(call)
            and not is_whole(newest[0])
            and name == newest[0]["function"]["name"]
            and not has_new_id
        ):
            call, same_index = newest[0], []
        if name and call["function"]["name"]:
            could_begin = name != call["function"]["name"] or str(arguments).lstrip()[:1] in "{"
            is_elsewhere = not same_index and not same_id and could_begin
            is_repeat = not arguments and same_index and same_id
            if has_new_id or is_elsewhere or (is_whole(call) and not is_repeat):
                return None
        elif has_new_id and not arguments and not name and (is_whole(call) or not same_index):
            return None
        if not same_index or has_new_id:
            self._has_guessed = True
        if arguments and call is not newest[0] and is_whole(call):
            self._has_guessed = True
            return newest[0]
        return call


def is_whole(call: Json) -> bool:
    text = call["function"]["arguments"]
    try:
        return text.rstrip().endswith("}") and isinstance(json.loads(text), dict)
    except (ValueError, RecursionError):
        return False
