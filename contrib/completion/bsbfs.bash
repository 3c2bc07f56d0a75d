# Bash completion for bsbfs. After the network, it completes the paths inside it.

_bsbfs() {
    local current=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local verbs='info ls cat get serve view put mv rm add-set create diff extract check compact help' verb= operands=() word i
    COMPREPLY=()
    for ((i = 1; i < COMP_CWORD; i++)); do
        word=${COMP_WORDS[i]}
        case $word in
            -o | --chunk-size | --skip | --box | --type | --drop | --drop-label | --port | --socket | --cell | --run) ((i++)) ;;
            =) ((i++)) ;;
            -*) ;;
            *) if [[ -z $verb && ${#operands[@]} = 0 && " $verbs " = *" $word "* ]]; then
                verb=$word
            else
                word=${word/#\~\//$HOME/}
                operands+=("${word//\\/}")
            fi ;;
        esac
    done

    if [[ $previous = -o ]]; then
        word=${current%"${current##*,}"}
        mapfile -t COMPREPLY < <(compgen -P "$word" -W 'rw nosync timeout_ms= staging= results= trust_results direct_io lazy_sizes allow_other' -- "${current##*,}")
        compopt -o nospace 2>/dev/null
    elif [[ $previous =~ ^--(type|drop|drop-label|cell)$ ]]; then
        while IFS= read -r word; do
            case $previous in --drop*) word+== ;; --cell) word+=/ ;; esac
            [[ $word = "${current//\\/}"* ]] && COMPREPLY+=("$word")
        done < <("$1" ls -o timeout_ms=200 -- "${operands[0]}" placement 2>/dev/null)
        compopt -o filenames -o nospace +o default 2>/dev/null
    elif [[ $previous =~ ^--(skip|chunk-size|box|port|run)$ ]]; then
        compopt +o default 2>/dev/null
    elif [[ $current = -* ]]; then
        local -A flags=([mount]='-f --version' [info]=--json [create]=--chunk-size [check]='--repair --json')
        flags+=([compact]=--compress [diff]=--json [extract]='--box --type --drop --drop-label')
        flags+=([put]='--append --update --replace --renumber --skip --force --dry-run' [rm]=--dry-run)
        flags+=([serve]='--port --socket --until-eof' [view]='--cell --run --port --no-browser --until-eof')
        mapfile -t COMPREPLY < <(compgen -W "-o --help ${flags[${verb:-mount}]-}" -- "$current")
    elif [[ $verb = help ]]; then
        mapfile -t COMPREPLY < <(compgen -W "mount ${verbs% help}" -- "$current")
        compopt +o default 2>/dev/null
    elif [[ $verb:${#operands[@]} =~ ^((ls|get|put|mv|rm):1|cat:[1-9].*)$ ]]; then
        # Names come from the file, so the shell must never expand them.
        current=${current//\\/}
        local folder=${current%"${current##*/}"}
        while IFS= read -r word; do
            [[ $folder$word = "$current"* ]] && COMPREPLY+=("$folder$word")
        done < <("$1" ls -o timeout_ms=200 -- "${operands[0]}" "$folder" 2>/dev/null)
        compopt -o filenames -o nospace 2>/dev/null
    elif [[ $COMP_CWORD = 1 ]]; then
        mapfile -t COMPREPLY < <(compgen -W "$verbs" -- "$current"; compgen -f -- "$current")
        compopt -o filenames 2>/dev/null
    fi
    return 0
}

complete -o default -F _bsbfs bsbfs
