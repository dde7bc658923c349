#include "cli/replay/simgrid_actions.hpp"

#include <algorithm>
#include <climits>
#include <cmath>
#include <utility>

#include "base/text.hpp"

namespace tutti::cli {
namespace {

using replay::Event;
using replay::Verb;

// SMPI's constants. Its tracer writes the last for a rank that is any or none.
constexpr Count smpi_any_source = -555;
constexpr Count smpi_any_tag = -444;
constexpr Count smpi_no_process = -666;
constexpr Count smpi_undefined = -333;

/// By SMPI's number for each predefined type, on 64-bit Linux.
constexpr std::array<std::uint8_t, 60> smpi_type_bytes{
    8, 4,  1, 2,  8,  4, 1,  8,  1, 1,  2,  4,  8,  8,  16, 4, 1,  1,  2, 4,
    8, 1,  2, 4,  8,  8, 16, 32, 8, 8,  8,  16, 16, 8,  8,  8, 16, 16, 4, 4,
    8, 16, 8, 16, 16, 4, 2,  4,  8, 16, 32, 1,  8,  16, 32, 0, 0,  1,  8, 8};

/// A stream at this speed has its work in flops.
constexpr double gigaflops = 1e9;
constexpr double largest_amount = 1e18;
constexpr double largest_count = 1e12;

struct MessageAction {
  std::string_view name;
  Verb verb;
  replay::Form form;
  Count flags;
};
constexpr std::array<MessageAction, 8> message_actions{{
    {"send", Verb::send, replay::Form::blocking, 0},
    {"isend", Verb::send, replay::Form::nonblocking, 0},
    {"recv", Verb::receive, replay::Form::blocking, 0},
    {"irecv", Verb::receive, replay::Form::nonblocking, 0},
    {"ssend", Verb::send, replay::Form::blocking, replay::flag::synchronous},
    {"issend", Verb::send, replay::Form::nonblocking, replay::flag::synchronous},
    {"bsend", Verb::send, replay::Form::blocking, replay::flag::buffered},
    {"ibsend", Verb::send, replay::Form::nonblocking, replay::flag::buffered},
}};

void add_time(Count& time, double more) {
  time = std::llround(std::min(static_cast<double>(time) + more, largest_amount));
}

}  // namespace

bool SimgridAction::lacks_tag() const {
  if (name == "wait" || name == "test") return arguments.empty();
  if (name == "Isend" || name == "Irecv") return arguments.size() <= 3;
  return arguments.size() == 2 &&
         std::ranges::count(message_actions, name, &MessageAction::name) > 0;
}

/// The arguments of an action, by their places.
class SimgridRank::Reader {
 public:
  Reader(const SimgridAction& action, SimgridRank& owner) : action_(action), owner_(owner) {}

  std::size_t size() const { return action_.arguments.size(); }
  const FileLine& place() const { return action_.place; }

  void expect(std::size_t least, std::size_t most, std::string_view usage) const {
    if (size() >= least && size() <= most) return;
    place().refuse("{} takes {}, but has {} argument{}", action_.name, usage, size(),
                   size() == 1 ? "" : "s");
  }

  /// Counts too may be written as 1e6.
  double number(std::size_t index, double least, double most, const char* what) const {
    const std::string_view word = action_.arguments[index];
    const std::optional<double> value =
        parse_number<double>(word.substr(word.starts_with('+') ? 1 : 0));
    if (value && *value >= least && *value <= most) return *value;
    place().refuse("{} of {} is \"{}\", but must be a number from {} to {}", what, action_.name,
                   word.substr(0, 40), least, most);
  }
  double amount(std::size_t index) const { return number(index, 0, largest_amount, "the amount"); }
  Count count(std::size_t index) const {
    return static_cast<Count>(number(index, 0, largest_count, "a count"));
  }
  std::vector<Count> sizes(std::size_t first, Count type_bytes) const {
    std::vector<Count> bytes(owner_.trace_.sends_to.size());
    for (Count& size : bytes) size = count(first++) * type_bytes;
    return bytes;
  }

  Count root(std::size_t index) const {
    if (index >= size()) return 0;
    return static_cast<Count>(
        number(index, 0, static_cast<double>(owner_.trace_.ranks() - 1), "a rank"));
  }
  /// `undefined` is what the tracer's unknown rank stands for.
  Count rank(std::size_t index, Count undefined) const {
    const std::optional<Count> value = parse_number<Count>(action_.arguments[index]);
    if (value == smpi_any_source) return replay::wildcard;
    if (value == smpi_no_process) return replay::nobody;
    return value == smpi_undefined ? undefined : root(index);
  }
  Count tag(std::size_t index) const {
    if (parse_number<Count>(action_.arguments[index]) == smpi_any_tag) return replay::wildcard;
    return static_cast<Count>(number(index, 0, INT_MAX, "the tag"));
  }
  Count type_bytes(std::size_t index) const {
    if (index >= size()) return owner_.default_type_bytes_;
    const double type = number(index, -1, smpi_type_bytes.size() - 1, "a datatype");
    if (type >= 0) return smpi_type_bytes[static_cast<std::size_t>(type)];
    owner_.stream_.note(replay::Note::derived_types);
    return 0;
  }

 private:
  const SimgridAction& action_;
  SimgridRank& owner_;
};

void SimgridRank::add(const SimgridAction& action) {
  // Older versions spell them as in allToAllV.
  const std::string name = lower_case(action.name);
  const Reader reader(action, *this);
  if (add_local(name, reader) || add_message(name, reader) || add_reduction(name, reader) ||
      add_uniform(name, reader) || add_varying(name, reader)) {
    return;
  }
  action.place.refuse("there is no action \"{}\" that SimGrid or Tutti can replay",
                      action.name.substr(0, 40));
}

void SimgridRank::write(const Event& event) {
  if (replay::may_have_match(event.verb)) {
    if (event.verb != Verb::receive && event.peer >= 0) ++trace_.sends_to[event.peer];
    if (event.verb != Verb::send && event.source != replay::nobody) ++named_receives_;
    ++messages_;
  }
  const bool has_blocks = event.verb > Verb::bcast && event.verb < Verb::reduce;
  stream_.put(std::exchange(gap_, {}), event, has_blocks ? trace_.ranks() : 1);
}

bool SimgridRank::add_local(std::string_view name, const Reader& reader) {
  if (name == "init") {
    reader.expect(0, 1, "one argument or none");
    default_type_bytes_ = reader.size() > 0 ? 8 : 1;
  } else if (name == "compute") {
    reader.expect(1, 1, "FLOPS");
    if (gap_.sleep > 0) write({.verb = Verb::pause});
    add_time(gap_.work, reader.amount(0));
  } else if (name == "sleep") {
    reader.expect(1, 1, "SECONDS");
    add_time(gap_.sleep, reader.amount(0) * 1e9);
  } else if (name == "comm_split" || name == "comm_dup") {
    stream_.note(replay::Note::only_world);
  } else {
    return name == "finalize" || name == "location" || name == "comm_size";
  }
  return true;
}

bool SimgridRank::add_message(std::string_view name, const Reader& reader) {
  const auto* kind = std::ranges::find(message_actions, name, &MessageAction::name);
  if (name == "sendrecv") {
    add_exchange(reader);
  } else if (name == "wait" || name == "test") {
    add_wait(name == "test", reader);
  } else if (name == "waitall") {
    wait_for_all();
  } else if (kind == message_actions.end()) {
    return false;
  } else {
    const std::size_t size_at = trace_.has_tags ? 2 : 1;
    reader.expect(size_at + 1, size_at + 2,
                  trace_.has_tags ? "RANK TAG COUNT [TYPE]"
                                  : "RANK COUNT [TYPE] in a trace that has no tags elsewhere");
    const Count tag = trace_.has_tags ? reader.tag(1) : 0;
    Event event{.verb = kind->verb, .form = kind->form, .flags = kind->flags};
    Key key{};
    if (event.verb == Verb::send) {
      event.peer = reader.rank(0, replay::nobody);
      event.tag = tag;
      event.bytes = reader.count(size_at) * reader.type_bytes(size_at + 1);
      if (event.peer == replay::wildcard || tag == replay::wildcard) {
        reader.place().refuse_for("a send cannot have a wildcard");
      }
      key = {rank_, std::max(event.peer, replay::wildcard), tag};
    } else {
      reader.number(size_at, -largest_count, largest_count, "the count");
      event.source = reader.rank(0, smpi_undefined);
      event.source_tag = tag;
      key = {std::max(event.source, replay::wildcard), rank_, tag};
    }
    if (event.source == smpi_undefined) {
      event.source = replay::wildcard;
      unnamed_receives_.push_back(messages_);
      --named_receives_;
    }
    if (event.form == replay::Form::nonblocking) {
      event.request = slots_.take();
      requests_[trace_.has_tags ? key : Key()].push_back(event.request);
    }
    write(event);
  }
  return true;
}

// The tracer gives a side that is MPI_PROC_NULL as -1, and no tags.
void SimgridRank::add_exchange(const Reader& reader) {
  reader.expect(4, 6, "SEND_COUNT DESTINATION RECEIVE_COUNT SOURCE [SEND_TYPE RECEIVE_TYPE]");
  const auto side = [&](std::size_t index) {
    const bool is_none = reader.number(index, smpi_no_process, INT_MAX, "a rank") == -1;
    return is_none ? replay::nobody : reader.rank(index, replay::nobody);
  };
  write({.verb = Verb::exchange,
         .peer = side(1),
         .bytes = reader.count(0) * reader.type_bytes(4),
         .source = side(3)});
}

void SimgridRank::add_wait(bool is_test, const Reader& reader) {
  Key key{};
  if (trace_.has_tags) {
    reader.expect(3, 3, "SOURCE DESTINATION TAG");
    key = {std::max(reader.rank(0, replay::wildcard), replay::wildcard),
           std::max(reader.rank(1, replay::wildcard), replay::wildcard), reader.tag(2)};
  }
  auto found = requests_.find(key);
  // The tracer may name a wildcard receive by what it matched.
  for (const Key& open :
       {Key{replay::wildcard, key[1], key[2]}, Key{key[0], key[1], replay::wildcard},
        Key{replay::wildcard, key[1], replay::wildcard}}) {
    if (found == requests_.end()) found = requests_.find(open);
  }
  if (found == requests_.end()) return stream_.note(replay::Note::unmatched_waits);
  std::list<Count>& slots = found->second;
  const auto place = trace_.has_tags ? slots.begin() : std::prev(slots.end());
  const Count slot = *place;
  slots.erase(place);
  if (is_test) {
    slots.push_back(slot);
    return write({.verb = Verb::test, .request = slot});
  }
  write({.verb = Verb::wait, .first = {slot}});
  slots_.give_back(slot);
  if (slots.empty()) requests_.erase(found);
}

void SimgridRank::wait_for_all() {
  Event event{.verb = Verb::wait};
  for (const auto& [key, slots] : std::exchange(requests_, {})) {
    event.first.insert(event.first.end(), slots.begin(), slots.end());
  }
  if (event.first.empty()) return;
  std::ranges::sort(event.first);
  for (const Count slot : event.first) slots_.give_back(slot);
  write(event);
}

// Its computing follows it.
bool SimgridRank::add_reduction(std::string_view name, const Reader& reader) {
  Event event{.count = 1};
  std::size_t counts = 1;
  if (name == "reduce") {
    reader.expect(2, 4, "COUNT FLOPS [ROOT [TYPE]]");
    event.verb = Verb::reduce;
    event.peer = reader.root(2);
  } else if (name == "allreduce" || name == "scan" || name == "exscan") {
    reader.expect(2, 3, "COUNT FLOPS [TYPE]");
    event.verb = name == "allreduce" ? Verb::allreduce : name == "scan" ? Verb::scan : Verb::exscan;
  } else if (name == "reducescatter") {
    counts = trace_.sends_to.size();
    reader.expect(counts + 1, counts + 2, "a count for each rank, and FLOPS [TYPE]");
    event.verb = Verb::reduce_scatter;
  } else {
    return false;
  }
  event.unit = reader.type_bytes(counts + (event.verb == Verb::reduce ? 2 : 1));
  event.first = event.verb == Verb::reduce_scatter ? reader.sizes(0, event.unit)
                                                   : std::vector{reader.count(0) * event.unit};
  write(event);
  add_time(gap_.work, reader.amount(counts));
  return true;
}

// Of the two sizes, it takes the one that counts on this rank even if the call was in place.
bool SimgridRank::add_uniform(std::string_view name, const Reader& reader) {
  if (name == "barrier") {
    write({.verb = Verb::barrier});
  } else if (name == "bcast") {
    reader.expect(1, 3, "COUNT [ROOT [TYPE]]");
    write({.verb = Verb::bcast,
           .peer = reader.root(1),
           .first = {reader.count(0) * reader.type_bytes(2)}});
  } else if (name == "alltoall" || name == "allgather") {
    reader.expect(2, 5, "SEND_COUNT RECEIVE_COUNT [SEND_TYPE RECEIVE_TYPE]");
    const Count bytes = reader.count(1) * reader.type_bytes(reader.size() == 3 ? 2 : 3);
    write({.verb = name == "alltoall" ? Verb::alltoall : Verb::allgather,
           .first = {bytes},
           .second = {bytes}});
  } else if (name == "gather" || name == "scatter") {
    reader.expect(2, 5, "SEND_COUNT RECEIVE_COUNT [ROOT [SEND_TYPE RECEIVE_TYPE]]");
    // The tracer leaves out a receive count of 0.
    const bool is_short = reader.size() == 4 && reader.count(0) != reader.count(1);
    const std::size_t root_at = is_short ? 1 : 2;
    const Count root = reader.root(root_at);
    const bool takes_sent = (name == "gather") != (root == rank_);
    const Count sent = reader.count(0) * reader.type_bytes(root_at + 1);
    const Count received = reader.size() == 4 ? sent : reader.count(1) * reader.type_bytes(4);
    const Count bytes = takes_sent ? sent : received;
    write({.verb = name == "gather" ? Verb::gather : Verb::scatter,
           .peer = root,
           .first = {bytes},
           .second = {bytes}});
  } else {
    return false;
  }
  return true;
}

bool SimgridRank::add_varying(std::string_view name, const Reader& reader) {
  const std::size_t ranks = trace_.sends_to.size();
  const auto own = static_cast<std::size_t>(rank_);
  Event event;
  if (name == "gatherv") {
    reader.expect(ranks + 1, ranks + 4,
                  "SEND_COUNT, a count for each rank, and [ROOT [SEND_TYPE RECEIVE_TYPE]]");
    event = {.verb = Verb::gatherv, .peer = reader.root(ranks + 1)};
    if (event.peer == rank_) event.second = reader.sizes(1, reader.type_bytes(ranks + 3));
    event.first = {event.peer == rank_ ? event.second[own]
                                       : reader.count(0) * reader.type_bytes(ranks + 2)};
  } else if (name == "scatterv") {
    reader.expect(ranks + 1, ranks + 4,
                  "a count for each rank, and RECEIVE_COUNT [ROOT [SEND_TYPE RECEIVE_TYPE]]");
    event = {.verb = Verb::scatterv, .peer = reader.root(ranks + 1)};
    if (event.peer == rank_) event.first = reader.sizes(0, reader.type_bytes(ranks + 2));
    event.second = {event.peer == rank_ ? event.first[own]
                                        : reader.count(ranks) * reader.type_bytes(ranks + 3)};
  } else if (name == "allgatherv") {
    reader.expect(ranks + 1, 2 * ranks + 3,
                  "SEND_COUNT, a count for each rank, and [SEND_TYPE RECEIVE_TYPE]");
    // Displacements may follow the types, or stand in their place.
    const std::size_t rest = reader.size() - ranks - 1;
    const bool has_types = rest <= 2 || rest > ranks;
    event.verb = Verb::allgatherv;
    event.second = reader.sizes(1, has_types ? reader.type_bytes(ranks + 2) : default_type_bytes_);
    event.first = {event.second[own]};
  } else if (name == "alltoallv") {
    reader.expect(2 * ranks + 2, 2 * ranks + 4,
                  "a total and a count for each rank, twice, and [SEND_TYPE RECEIVE_TYPE]");
    event = {.verb = Verb::alltoallv,
             .first = reader.sizes(1, reader.type_bytes(2 * ranks + 2)),
             .second = reader.sizes(ranks + 2, reader.type_bytes(2 * ranks + 3))};
  } else {
    return false;
  }
  write(event);
  return true;
}

replay::Stream SimgridRank::finish(std::string_view path) {
  wait_for_all();
  write({.verb = Verb::pause});
  // The messages that no other receive takes tell MPI_ANY_SOURCE from MPI_PROC_NULL.
  const Count spare = trace_.sends_to[rank_] - named_receives_;
  if (spare > 0 && spare < std::ssize(unnamed_receives_)) {
    fail(ErrorClass::arg,
         "{}: rank {} has {} receives from {} and {} messages for them; write {} for "
         "MPI_ANY_SOURCE, and {} for MPI_PROC_NULL",
         path, rank_, unnamed_receives_.size(), smpi_undefined, spare, smpi_any_source,
         smpi_no_process);
  }
  if (spare <= 0) {
    for (const Count number : unnamed_receives_) stream_.put({number, replay::nobody, 0});
  }
  replay::Stream stream = stream_.finish();
  stream.speed = gigaflops;
  return stream;
}

}  // namespace tutti::cli
