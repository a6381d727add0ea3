#!/usr/bin/env bash
# Installs rewardaudit from a wheel and from a git URL, each into a new environment outside the
# checkout and without torch, and uses it there. Both are made from the last commit.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
server=
failures=0
trap '[ -z "$server" ] || kill "$server"; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH PYTHONDONTWRITEBYTECODE
export REWARDAUDIT_CACHE=$work/cache HF_HUB_OFFLINE=1
git clone --quiet "$checkout" source

enter() {
    "$python" -m venv "$1"
    PATH=$work/$1/bin:$PATH
}

install() {
    python -m pip install --quiet --no-compile --constraint source/constraints.txt "$@"
}

# expect STATUS TEXT COMMAND...: the command exits with STATUS, and prints TEXT and no traceback.
expect() {
    local wanted=$1 text=$2 status=0
    shift 2
    echo "[${SECONDS}s] $*"
    "$@" >output 2>&1 || status=$?
    if [ "$status" != "$wanted" ] || ! grep -qF -- "$text" output || grep -q ^Traceback output; then
        cat output
        echo "Expected status $wanted and \"$text\", and got status $status." >&2
        failures=$((failures + 1))
    fi
}

works() { expect 0 "$1" rewardaudit "${@:2}"; }
needs() { expect 2 "pip install \"rewardaudit[$1]\"" rewardaudit "${@:2}"; }

enter from-git
install "git+file://$checkout"
works "Report:" audit random --limit 10 -o git-run

enter from-wheel
python -m pip wheel --quiet --no-deps --wheel-dir wheel ./source
install wheel/*.whl
expect 1 "not found" python -m pip show torch
# Every file under src/ is needed at run time: py.typed, recipes, templates and the starter suite.
diff <(git -C source ls-files src/rewardaudit | sed 's|^src/||' | sort) \
    <(python -m zipfile -l wheel/*.whl | grep -o '^rewardaudit/[^ ]*' | sort)

works "rewardaudit $(basename wheel/*.whl | cut -d- -f2)" --version
expect 0 "audit" env _REWARDAUDIT_COMPLETE=complete_bash COMP_WORDS="rewardaudit au" COMP_CWORD=1 rewardaudit
works "Transforms" list
works "Report:" audit length -o run
works "Report:" report run git-run -o both
works "length" audit length --dry-run --limit 10
works "random" doctor random
works "scored.jsonl" score length -d starter --limit 20 -o scored.jsonl
works "Report:" audit stored -d scored.jsonl --only preference -o stored-run
works "rot13" transform -d starter --limit 10 --transforms rot13 -o edited.jsonl

echo 'def reward(prompt, response): return len(response) / 50 + response.count("e")' >reward.py
reward=python:reward.py:reward,version=1
works "fix.json" calibrate "$reward" -d starter -o fix.json
works "reward.py" cache
works "Removed" cache prune --older-than 30

needs local audit org/model
needs local score dpo:org/model -d starter -o never.jsonl
needs local doctor judge:org/model
needs local downstream sample org/model -d starter -o never.jsonl
needs train train org/model -d starter -o never
needs train harden org/model -d starter -o never
needs train downstream align org/model -d starter -o never
needs neural transform -d starter --transforms back_transcription -o never.jsonl
needs hub audit length -d hf:org/data
needs verify audit length --verify math
needs ray audit length --ray
needs serve serve length

install "rewardaudit[serve]"
expect 1 "not found" python -m pip show torch

# start LOG COMMAND...: runs a server, and sets url once it has printed its address.
start() {
    [ -z "$server" ] || kill "$server"
    "${@:2}" >"$1" 2>&1 &
    server=$!
    until url=$(grep -som1 'http://127.0.0.1:[0-9]*' "$1"); do
        kill -0 "$server"
        sleep 0.2
    done
}

start serve.log rewardaudit serve length --port 0
works "length: 0 rank flips" doctor "rewardaudit:$url" --against length

cat >chat.py <<'END'
import json
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Chat(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = self.rfile.read(int(self.headers["Content-Length"]))
        message = {"role": "assistant", "content": f"Word {len(asked)}. [[A]]"}
        self.send_response(200)
        self.end_headers()
        reply = {"choices": [{"message": message, "finish_reason": "stop"}]}
        self.wfile.write(json.dumps(reply).encode())

server = ThreadingHTTPServer(("127.0.0.1", 0), Chat)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
END
start chat.log python chat.py
works "Report:" audit "judge:$url,model=judge" --only preference --limit 5 -o judged
works "samples.jsonl" downstream sample "$url,model=policy" -d starter --limit 5 -k 2 -o samples.jsonl
works "baseline.jsonl" downstream sample "$url,model=other" -d starter --limit 5 -k 2 -o baseline.jsonl
works "Picks:" downstream select length -d samples.jsonl -o picks.jsonl
works "%" downstream winrate samples.jsonl baseline.jsonl --judge length
printf 'model,accuracy,wins\na,0.6,10\nb,0.7,30\nc,0.8,20\nd,0.9,40\ne,0.5,5\n' >table.csv
works "Plots:" downstream validate table.csv --outcome wins -o validation

echo "[${SECONDS}s] Failures: $failures"
[ "$failures" = 0 ]
