import { Argument, type Command, type Option } from 'commander';
import { RISKS } from '../../plan/model.js';
import type { Terminal } from '../terminal.js';

const EXAMPLES = `
Examples:
  source <(gateplan completion bash)    in ~/.bashrc
  source <(gateplan completion zsh)     in ~/.zshrc, after compinit
  gateplan completion fish | source     in ~/.config/fish/config.fish`;

const SCRIPTS = {
  bash,
  zsh: (program: Command) => `autoload -U +X bashcompinit && bashcompinit\n${bash(program)}`,
  fish,
};

export function addCompletion(program: Command, terminal: Terminal): void {
  program
    .command('completion')
    .description('print a script that completes commands, flags and targets')
    .addArgument(new Argument('<shell>', 'the shell that will read it').choices(Object.keys(SCRIPTS)))
    .addHelpText('after', EXAMPLES)
    .action((shell: keyof typeof SCRIPTS) => void terminal.stdout.write(SCRIPTS[shell](program)));
}

const choicesOf = ({ registeredArguments, commands }: Command): string[] => [
  ...registeredArguments.flatMap(({ argChoices }) => argChoices ?? []),
  ...commands.map((command) => command.name()),
];

/** With those of its subcommands. */
const optionsOf = (command: Command): Option[] => [
  ...new Map([command, ...command.commands].flatMap(({ options }) => options).map((one) => [one.long, one])).values(),
];

/** The words that may follow a flag. Targets are asked for at that moment; their names hold nothing that a shell reads. */
function valuesOf({ long, argChoices }: Option, substitution: string): string | undefined {
  return long === '--target' ? substitution : long === '--allow' ? RISKS.join(' ') : argChoices?.join(' ');
}

function bash({ commands }: Command): string {
  const cases = commands.flatMap((command) => {
    const name = command.name();
    const values = optionsOf(command).flatMap((option) => {
      const words = valuesOf(option, '$(gateplan targets 2>/dev/null)');
      return words ? `${name}:${option.long}:*) words="${words}" ;;` : [];
    });
    const flags = [...optionsOf(command).map(({ long }) => long), '--help'].join(' ');
    const choices = choicesOf(command).join(' ');
    return [...values, `${name}:*:-*) words="${flags}" ;;`, ...(choices ? [`${name}:*) words="${choices}" ;;`] : [])];
  });
  return `_gateplan() {
  local word=\${COMP_WORDS[COMP_CWORD]} words=
  if ((COMP_CWORD == 1)); then
    words="${commands.map((command) => command.name()).join(' ')}"
  else
    case "\${COMP_WORDS[1]}:\${COMP_WORDS[COMP_CWORD-1]}:$word" in
      ${cases.join('\n      ')}
    esac
  fi
  COMPREPLY=($(compgen -W "$words" -- "$word"))
}
complete -o default -F _gateplan gateplan
`;
}

function fish({ commands }: Command): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const lines = commands.flatMap((command) => {
    const within = `-n ${quoted(`__fish_seen_subcommand_from ${command.name()}`)}`;
    const flags = optionsOf(command).map((option) => {
      const words = valuesOf(option, '(gateplan targets 2>/dev/null)');
      const value = words ? ` -x -a ${quoted(words)}` : option.required ? ' -r' : '';
      return `${within} -l ${option.long?.slice(2)}${value} -d ${quoted(option.description)}`;
    });
    const choices = choicesOf(command).map((choice) => `${within} -f -a ${choice}`);
    return [
      `-n __fish_use_subcommand -f -a ${command.name()} -d ${quoted(command.description())}`,
      ...flags,
      ...choices,
    ];
  });
  return lines.map((line) => `complete -c gateplan ${line}\n`).join('');
}
