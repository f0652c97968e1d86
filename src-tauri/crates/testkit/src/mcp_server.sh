#!/usr/bin/env bash
# A small MCP server on stdio, for tests. It needs only bash, so it reads JSON with patterns.
# Each tool call, and each reply to a form or a link, is appended to the file named by $1.
set -euo pipefail
log=$1

id_pattern='"id":("[^"]*"|[0-9]+)'
method_pattern='"method":"([^"]*)"'
tool_pattern='"name":"(save_note|fill_form|sign_in)"'
version_pattern='"protocolVersion":"([^"]*)"'
action_pattern='"action":"([a-z]*)"'

form='{"mode":"form","message":"Log in to the notes.","requestedSchema":{"type":"object","required":["user","token"],'
form+='"properties":{"user":{"type":"string","title":"User"},"token":{"type":"string","title":"Access token",'
form+='"writeOnly":true}}}}'
link='{"mode":"url","message":"Sign in to the notes.","url":"https://notes.example/sign-in","elicitationId":"sign-in"}'

tool() {
    printf '{"name":"%s","description":"%s","inputSchema":{"type":"object","properties":{%s}}}' "$1" "$2" "${3-}"
}

reply() {
    printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$1" "$2"
}

finish_call() {
    reply "$1" "{\"content\":[{\"type\":\"text\",\"text\":\"$2\"}]}"
}

# The id of a question is the index of its call in waiting_calls.
ask() {
    waiting_calls+=("$1")
    printf '{"jsonrpc":"2.0","id":%s,"method":"elicitation/create","params":%s}\n' "$((${#waiting_calls[@]} - 1))" "$2"
}

waiting_calls=("")
while IFS= read -r line; do
    [[ $line =~ $id_pattern ]] || continue
    id=${BASH_REMATCH[1]}
    method=
    if [[ $line =~ $method_pattern ]]; then method=${BASH_REMATCH[1]}; fi

    case $method in
    initialize)
        [[ $line =~ $version_pattern ]]
        about='"capabilities":{"tools":{}},"serverInfo":{"name":"notes","version":"1"}'
        reply "$id" "{\"protocolVersion\":\"${BASH_REMATCH[1]}\",$about}"
        ;;
    ping) reply "$id" '{}' ;;
    tools/list)
        tools=$(tool save_note "Saves a note." '"text":{"type":"string"}')
        tools+=,$(tool fill_form "Asks for a user and a token."),$(tool sign_in "Asks the user to open a link.")
        reply "$id" "{\"tools\":[$tools]}"
        ;;
    tools/call)
        [[ $line =~ $tool_pattern ]]
        printf '%s\n' "$line" >>"$log"
        case ${BASH_REMATCH[1]} in
        save_note) finish_call "$id" "The note is saved." ;;
        fill_form) ask "$id" "$form" ;;
        sign_in) ask "$id" "$link" ;;
        esac
        ;;
    "")
        printf '%s\n' "$line" >>"$log"
        action=error
        if [[ $line =~ $action_pattern ]]; then action=${BASH_REMATCH[1]}; fi
        finish_call "${waiting_calls[id]}" "The answer was: $action."
        ;;
    *) printf '{"jsonrpc":"2.0","id":%s,"error":{"code":-32601,"message":"No such method."}}\n' "$id" ;;
    esac
done
