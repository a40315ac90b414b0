# bash completion for belljar. The program itself knows what may come next.

# Hands over to the completion of the command that follows the first $1 words.
# COMP_WORDS is also split at = and :, so its index is found by counting characters.
_belljar_command() {
    local before offset=0 seen=
    printf -v before %s "${words[@]:0:$1}"
    while ((${#seen} < ${#before} && offset < COMP_CWORD)); do
        seen+=${COMP_WORDS[offset++]}
    done
    _command_offset "$offset"
}

_belljar() {
    # shellcheck disable=SC2034 # _init_completion sets all four.
    local cur prev words cword answer line
    _init_completion -n =: || return
    mapfile -t answer < <("${1/#\~\//$HOME/}" --complete "${words[@]:1:cword-1}" "$cur" 2>/dev/null)
    # Readline replaces only what follows the = of --option=value.
    local option=
    [[ $cur == --*=* ]] && option=${cur%%=*}=
    case ${answer[0]-} in
    words)
        for line in "${answer[@]:1}"; do
            printf -v line %q "${line%%$'\t'*}"
            line=${line//\\,/,}
            COMPREPLY+=("${line#"$option"}")
        done
        ;;
    files)
        cur=${cur#"$option"}
        _filedir
        ;;
    command*) _belljar_command $((cword - ${answer[0]#command })) ;;
    esac
}

complete -F _belljar belljar
