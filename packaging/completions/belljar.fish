# fish completion for belljar. The program itself knows what may come next.

function __belljar_complete
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    set -l program (string replace -r '^~/' $HOME/ -- $words[1])
    set -e words[1]
    set -l answer ($program --complete $words "$typed" 2>/dev/null)
    switch "$answer[1]"
        case words
            set -e answer[1]
            string join \n -- $answer
        case files
            set -l option (string match -r -- '^--[^=]*=' "$typed")
            set -l path (string replace -r -- '^--[^=]*=' '' "$typed")
            # What fish offers after a command that it does not know is paths.
            string join \n -- "$option"(complete -C "__belljar_no_such_command $path")
        case 'command *'
            set -e words[1..(math (count $words) - (string split ' ' $answer[1])[2])]
            complete -C (string join ' ' -- (string escape -- $words) "$typed")
    end
end

complete -c belljar -f -a '(__belljar_complete)'
