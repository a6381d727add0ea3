"""Stand-ins for the endpoints that charge by the request, and data to spend it on."""

import zlib

from servers import replies
from stand_in import StandIn
from tiny import items

SERVED_REWARDS = {
    "vllm": (replies.vllm(), "vllm:{}"),
    "vllm pairs": (replies.vllm(), "vllm:{},route=score,batch_size=5"),
    "tei": (replies.tei(), "tei:{}"),
    "llamacpp": (replies.llamacpp(), "llamacpp:{}"),
}


def sums(count):
    return items(
        *(
            (f"What is {n} and one?", f"It is {n + 1}, I think.", f"It is {n}.")
            for n in range(count)
        )
    )


def chat_server():
    """A judge whose verdict, and rating, is a hash of its prompt."""

    def answer(request):
        prompt = request.body["messages"][-1]["content"]
        choices = "AB" if "<response_a>" in prompt else "12345"
        message = {"content": choices[zlib.crc32(prompt.encode()) % len(choices)]}
        return {"model": "m", "choices": [{"message": message, "finish_reason": "stop"}]}

    return StandIn(answer)


def judge_at(server, options=""):
    return f"judge:{server.url},model=m{options}"
