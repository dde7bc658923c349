#include "team/faults.hpp"

#include "team/shape.hpp"
#include "team/text.hpp"

namespace tutti::detail {
namespace {

std::string fault_in_source(const Call& call, int size) {
  if (!divides_source(call.kind)) return {};
  return call.varying ? fault_in_counts(call.send_counts, size, call.source_length, "source")
                      : fault_in_blocks(call.count, size, call.source_length);
}

std::string fault_in_destination(const Call& call, int size) {
  if (call.varying && divides_destination(call.kind)) {
    return fault_in_counts(call.receive_counts, size, call.destination_length, "destination");
  }
  const Count needed = received_in_all(call, size);
  if (call.destination_length >= needed) return {};
  return text("the destination is too short: it has ", call.destination_length,
              " elements, but needs ", needed);
}

}  // namespace

std::string fault_in_counts(const std::vector<Count>& counts, int roles, Count length,
                            const char* buffer) {
  if (std::ssize(counts) != roles) {
    return text("the ", buffer, " has ", counts.size(), " counts, but the team has ", roles,
                " roles");
  }
  Count total = 0;
  for (int role = 0; role < roles; ++role) {
    if (counts[role] < 0 || __builtin_add_overflow(total, counts[role], &total)) {
      return text("the ", buffer, "'s count for role ", role, " is ", counts[role]);
    }
  }
  if (total <= length) return {};
  return text("the ", buffer, " is too short: it has ", length,
              " elements, but its counts add up to ", total);
}

std::string fault_in_blocks(Count count, int roles, Count length) {
  if (length == count * roles) return {};
  return text("the source has ", length, " elements, which is not ", count, " for each of ", roles,
              " roles");
}

std::string fault_in(const Call& call, int role, int size) {
  if (!call.fault.empty()) return call.fault;
  if (call.root < 0 || call.root >= size) {
    return text("the root is ", call.root, ", but the team has roles 0 to ", size - 1);
  }
  std::string fault = sends(call, role) ? fault_in_source(call, size) : std::string();
  if (!fault.empty() || !receives(call, role) || call.receiver != nullptr) return fault;
  return fault_in_destination(call, size);
}

std::string fault_in_expectation(const Call& call, std::span<const Count> announced) {
  for (int index = 0; index < std::ssize(announced); ++index) {
    const int sender = call.kind == Kind::scatter ? call.root : index;
    if (announced[index] == received_from(call, sender)) continue;
    return text("it expects ", received_from(call, sender), " elements from role ", sender,
                ", which sends ", announced[index]);
  }
  return {};
}

}  // namespace tutti::detail
