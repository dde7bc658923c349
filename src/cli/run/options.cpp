#include "cli/run/options.hpp"

#include <fmt/core.h>
#include <strings.h>

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>

#include "cli/info.hpp"
#include "cli/run/layout.hpp"
#include "host/bootstrap/system.hpp"

namespace tutti::cli {
namespace {

using Words = std::vector<std::string>;

struct Flag {
  const char* group;
  const char* names;
  int values;
  const char* value_names;
  const char* description;
};

constexpr const char* per_program = "For one program";
constexpr const char* per_job = "For the job";
constexpr const char* for_hosts = "For other hosts";
constexpr const char* ignored = "Accepted for other launchers' scripts, and ignored";

constexpr std::array flags{
    Flag{per_program, "-n,-c,--np", 1, "COUNT", "Ranks to start (default: one per slot or core)"},
    Flag{per_program, "--wdir,--wd", 1, "FOLDER", "Working directory"},
    Flag{per_program, "--env", 2, "NAME VALUE", "Set a variable"},
    Flag{per_program, "-x", 1, "NAME[=VALUE]", "Set a variable, for the later programs too"},
    Flag{per_program, "-H,--host,--hosts", 1, "HOST[:SLOTS],...",
         "The hosts, for the later programs too"},
    Flag{per_program, "-f,--hostfile,--machinefile", 1, "FILE",
         "The same, with a host on each line"},
    Flag{per_job, "--genv", 2, "NAME VALUE", "Set a variable for every program"},
    Flag{per_job, "-N,--ppn,--npernode,--per-node", 1, "COUNT",
         "Ranks on each host: the default and the limit for -n"},
    Flag{per_job, "--map-by", 1, "POLICY",
         "slot fills each host, node takes them in turn; ppr:COUNT:node is -N COUNT"},
    Flag{per_job, "--bind-to", 1, "LEVEL",
         "hwthread, core, l1cache to l3cache, numa, socket or none"},
    Flag{per_job, "--report-bindings", 0, "", "Print where each rank starts and may run"},
    Flag{per_job, "-l,--tag-output,--prepend-rank", 0, "", "Start each line with its rank"},
    Flag{per_job, "--timeout", 1, "SECONDS", "End the job after this long (or MPIEXEC_TIMEOUT)"},
    Flag{per_job, "--report", 1, "FILE", "Write a page that shows where the time goes"},
    Flag{per_job, "--trace", 1, "FILE", "Write the calls and messages as JSON for Perfetto"},
    Flag{per_job, "--trace-events", 1, "COUNT", "The most events to keep (default: 1048576)"},
    Flag{per_job, "--usize", 1, "COUNT", "The same as --universe-size"},
    Flag{per_job, "--dry-run", 0, "", "Print where the ranks would run, and start nothing"},
    Flag{per_job, "-V,--version", 0, "", "Print the version"},
    Flag{per_job, "-h,--help", 0, "", "Print this help"},
    Flag{for_hosts, "--remote-shell,--launcher-exec", 1, "COMMAND",
         "Runs a command on a host (default: ssh)"},
    Flag{for_hosts, "--launcher", 1, "NAME",
         "ssh, rsh, or fork to let this machine play every host"},
    Flag{for_hosts, "--fan-out", 1, "COUNT", "The most hosts that one host starts (default: 32)"},
    Flag{for_hosts, "--login-timeout", 1, "SECONDS", "How long a login may take (default: 10)"},
    Flag{for_hosts, "--genvlist,--envlist", 1, "NAME,...",
         "Send these variables even if they describe this host"},
    Flag{for_hosts, "--iface", 1, "NAME", "The same as --interface"},
    Flag{ignored, "--oversubscribe", 0, "", "Ranks may always outnumber cores"},
    Flag{ignored, "--allow-run-as-root", 0, "", "Root may always run"},
    Flag{ignored, "--genvall,--envall", 0, "", "Ranks always get the whole environment"},
    Flag{ignored, "--use-hwthread-cpus", 0, "", "Hardware threads always count as cores"},
    Flag{ignored, "-q,--quiet", 0, "", "Only failures and warnings are ever printed"},
    Flag{ignored, "--mca,--gmca,--prtemca,--pmixmca", 2, "NAME VALUE", "A parameter of Open MPI"},
};

std::string_view without_dashes(std::string_view flag) {
  return flag.substr(flag.starts_with("--") ? 2 : 1);
}

/// Leaves out CLI11's notes on counts, as the names of the values say it all.
class HelpFormatter : public CLI::Formatter {
  std::string make_option_opts(const CLI::Option* option) const override {
    return " " + option->get_type_name();
  }
  std::string make_usage(const CLI::App* /*app*/, std::string name) const override {
    return fmt::format("Usage: {} [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM ...]\n", name);
  }
};

/// Parses the flags before one program at a time.
class Parser {
 public:
  explicit Parser(const std::string& name) : app_("Starts an MPI job.", name) {
    app_.set_help_flag();
    app_.formatter(std::make_shared<HelpFormatter>());
    app_.get_formatter()->column_width(36);
    app_.footer("Every flag can be written with one dash or two.");
    for (const Flag& flag : flags) declare(flag);
    for (const SettingInfo& setting : setting_table()) {
      declare({"Settings", flag_for(setting).c_str(), 1, kind_name(setting.kind),
               std::string(setting.description).c_str()});
    }
  }

  /// Removes the leading flags from `arguments`, and parses them.
  void take_flags(Arguments& arguments) {
    Words words;
    last_value_.reset();
    while (!arguments.empty() && arguments.front().starts_with('-')) {
      const std::string& flag = arguments.front();
      arguments = arguments.subspan(1);
      if (flag == "--") break;
      const std::size_t words_left = arguments.size();
      respell(flag, arguments, words);
      last_value_.reset();
      if (arguments.size() < words_left) last_value_ = TakenWord{flag, words.back()};
    }
    std::reverse(words.begin(), words.end());  // CLI11 takes them from the back.
    app_.parse(words);
  }

  const Words& values(const std::string& flag) const { return app_.get_option(flag)->results(); }
  bool given(const std::string& flag) const { return !values(flag).empty(); }
  /// Sets `value` to the last that was given for `flag`, if any was.
  void update(const std::string& flag, std::optional<std::string>& value) const {
    if (given(flag)) value = values(flag).back();
  }
  std::string help() const { return app_.help(); }

  /// Blames the last flag if it took a word, as that may have been meant as the program.
  [[noreturn]] void refuse_missing_program() const {
    const std::string cause = last_value_ ? fmt::format(", as {} took \"{}\" for its value",
                                                        last_value_->flag, last_value_->word)
                                          : "";
    refuse("a program to run is missing{}; see `{} --help`", cause, app_.get_name());
  }

 private:
  struct TakenWord {
    std::string flag;
    std::string word;
  };

  void declare(const Flag& flag) {
    CLI::Option* option = app_.add_option(flag.names, CLI::callback_t(), flag.description);
    option->group(flag.group)->type_name(flag.value_names)->type_size(flag.values)->take_all();
  }

  const CLI::Option* find(std::string_view flag) const {
    flag = without_dashes(flag);
    if (flag.empty()) return nullptr;
    return app_.get_option_no_throw(fmt::format("{}{}", flag.size() == 1 ? "-" : "--", flag));
  }

  /// Moves a flag's values from `rest` to `words`, after the flag as CLI11 spells it. CLI11 would
  /// read -np as -n p, and only the number of values tells where the program's name is.
  void respell(const std::string& word, Arguments& rest, Words& words) const {
    const std::size_t equals = word.find('=');
    const std::string flag = word.substr(0, equals);
    const CLI::Option* option = find(flag);
    if (option == nullptr) refuse("there is no flag {}; see `{} --help`", flag, app_.get_name());
    const auto wanted = static_cast<std::size_t>(option->get_items_expected_max());
    Words taken;
    if (equals != std::string::npos) taken.push_back(word.substr(equals + 1));
    if (taken.empty() && is_bare_switch(option->get_name(), rest)) taken.emplace_back("on");
    if (taken.size() > wanted) refuse("{} takes no value", flag);
    while (taken.size() < wanted) {
      if (const std::size_t split = taken.empty() ? 0 : taken[0].find('=') + 1; split > 0) {
        taken = {taken[0].substr(0, split - 1), taken[0].substr(split)};  // NAME=VALUE
        continue;
      }
      if (rest.empty()) refuse("{} must be followed by {}", flag, option->get_type_name());
      taken.push_back(rest.front());
      rest = rest.subspan(1);
    }
    words.push_back(option->get_name());
    words.insert(words.end(), taken.begin(), taken.end());
  }

  CLI::App app_;
  std::optional<TakenWord> last_value_;  ///< If the flags ended with a value in a word of its own.
};

void assign(Variables& variables, const std::string& name, const std::string& value) {
  if (name.empty()) refuse("a variable with the value \"{}\" has no name", value);
  variables[name] = value;
}

void assign_pairs(Variables& variables, const Words& pairs) {
  for (std::size_t index = 0; index + 1 < pairs.size(); index += 2) {
    assign(variables, pairs[index], pairs[index + 1]);
  }
}

void assign_exports(Variables& variables, const Words& exports) {
  for (const std::string& word : exports) {
    const std::size_t equals = word.find('=');
    if (equals != std::string::npos) {
      assign(variables, word.substr(0, equals), word.substr(equals + 1));
    } else if (std::getenv(word.c_str()) == nullptr && !word.ends_with('*')) {
      complain(fmt::format("warning: -x names {}, which is not set", word));
    }
  }
}

bool is_one_of(std::string_view word, std::initializer_list<const char*> names) {
  const std::string text(word);
  return std::ranges::any_of(names,
                             [&](const char* name) { return strcasecmp(text.c_str(), name) == 0; });
}

/// The levels inside a host all mean `slot`, as cores are always dealt in the same way.
void read_mapping(const std::string& mapping, RunOptions& options) {
  std::string_view rest = mapping;
  const std::string_view policy = host::take_field(rest, ':');
  bool known = is_one_of(policy, {"slot", "core", "hwthread", "socket", "package", "numa", "node"});
  options.by_node = is_one_of(policy, {"node"});
  if (is_one_of(policy, {"ppr"})) {
    options.ranks_per_host = host::take_field(rest, ':');
    known = is_one_of(host::take_field(rest, ':'), {"node"});
  }
  // As in ":OVERSUBSCRIBE", which modifies the default policy.
  known |= policy.empty() && !rest.empty();
  if (!known) {
    refuse(
        "--map-by is \"{}\", but must be slot, core, hwthread, socket, package, numa, node or "
        "ppr:COUNT:node",
        mapping);
  }
  while (!rest.empty()) {
    const std::string_view modifier = host::take_field(rest, ':');
    if (!is_one_of(modifier, {"oversubscribe"})) {
      refuse("--map-by has the modifier \"{}\", but takes only OVERSUBSCRIBE", modifier);
    }
  }
}

void read_host_flags(const Parser& parser, RunOptions& options) {
  parser.update("--launcher", options.launcher);
  const std::string launcher = options.launcher.value_or("ssh");
  if (launcher != "ssh" && launcher != "rsh" && launcher != "fork") {
    refuse("-launcher is \"{}\", but must be ssh, rsh or fork; see --remote-shell", launcher);
  }
  parser.update("--remote-shell", options.remote_shell);
  parser.update("--fan-out", options.fan_out);
  parser.update("--login-timeout", options.login_timeout);
  for (const std::string& name : parser.values("--iface"))
    options.settings["TUTTI_INTERFACE"] = name;
  for (std::string_view names : parser.values("--genvlist")) {
    while (!names.empty()) options.exported.emplace_back(host::take_field(names, ','));
  }
  for (const std::string& word : parser.values("-x")) {
    if (word.find('=') == std::string::npos) options.exported.push_back(word);
  }
}

void read_job_flags(const Parser& parser, RunOptions& options) {
  read_host_flags(parser, options);
  options.dry_run |= parser.given("--dry-run");
  for (const std::string& mapping : parser.values("--map-by")) read_mapping(mapping, options);
  parser.update("--ppn", options.ranks_per_host);
  assign_pairs(options.variables, parser.values("--genv"));
  parser.update("--bind-to", options.bind_to);
  parser.update("--timeout", options.timeout);
  parser.update("--report", options.report.page);
  parser.update("--trace", options.report.trace);
  for (const std::string& count : parser.values("--trace-events")) {
    options.report.events = parse_count("--trace-events", count, 1, report::most_trace_events);
  }
  for (const std::string& count : parser.values("--usize")) {
    options.settings["TUTTI_UNIVERSE_SIZE"] = count;
  }
  options.tag_output |= parser.given("--tag-output");
  options.report_bindings |= parser.given("--report-bindings");
  for (const SettingInfo& setting : setting_table()) {
    for (const std::string& value : parser.values(flag_for(setting))) {
      check_flag_value(setting, value);
      options.settings[setting.variable()] = value;
    }
  }
}

ProgramOptions read_program_flags(const Parser& parser, Variables& exported) {
  ProgramOptions program;
  parser.update("--np", program.ranks);
  parser.update("--wdir", program.folder);
  program.hosts = parser.values("--host");
  parser.update("--hostfile", program.hostfile);
  assign_exports(exported, parser.values("-x"));
  program.variables = exported;
  assign_pairs(program.variables, parser.values("--env"));
  return program;
}

}  // namespace

std::optional<RunOptions> parse_run_options(const std::string& name, Arguments arguments) {
  Parser parser(name);
  RunOptions options;
  Variables exported;
  while (true) {
    parser.take_flags(arguments);
    if (parser.given("--help") || parser.given("--version")) {
      print(parser.given("--help") ? parser.help() : std::string(version_line));
      return std::nullopt;
    }
    const auto colon = std::find(arguments.begin(), arguments.end(), ":");
    if (colon == arguments.begin()) parser.refuse_missing_program();
    read_job_flags(parser, options);
    ProgramOptions& program = options.programs.emplace_back(read_program_flags(parser, exported));
    program.command.assign(arguments.begin(), colon);
    if (colon == arguments.end()) break;
    arguments = arguments.subspan(program.command.size() + 1);
  }
  options.report.check();
  return options;
}

}  // namespace tutti::cli
