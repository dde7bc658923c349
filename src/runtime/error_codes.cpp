#include "runtime/error_codes.hpp"

#include <algorithm>

namespace tutti::runtime {
namespace {

// A line for each ErrorClass, in its order. One string, as an array of them would have to be
// relocated in every process.
constexpr std::string_view class_texts =
    "MPI_SUCCESS: no error\n"
    "MPI_ERR_BUFFER: invalid buffer\n"
    "MPI_ERR_COUNT: invalid count\n"
    "MPI_ERR_TYPE: invalid datatype\n"
    "MPI_ERR_TAG: invalid tag\n"
    "MPI_ERR_COMM: invalid communicator\n"
    "MPI_ERR_RANK: invalid rank\n"
    "MPI_ERR_REQUEST: invalid request\n"
    "MPI_ERR_ROOT: invalid root\n"
    "MPI_ERR_GROUP: invalid group\n"
    "MPI_ERR_OP: invalid reduction operation\n"
    "MPI_ERR_TOPOLOGY: invalid topology\n"
    "MPI_ERR_DIMS: invalid dimensions\n"
    "MPI_ERR_ARG: invalid argument\n"
    "MPI_ERR_UNKNOWN: unknown error\n"
    "MPI_ERR_TRUNCATE: the message was truncated\n"
    "MPI_ERR_OTHER: an error of no other class\n"
    "MPI_ERR_INTERN: a fault in the MPI library\n"
    "MPI_ERR_PENDING: the request has neither completed nor failed\n"
    "MPI_ERR_IN_STATUS: the error codes are in the statuses\n"
    "MPI_ERR_ACCESS: permission denied\n"
    "MPI_ERR_AMODE: invalid file access mode\n"
    "MPI_ERR_ASSERT: invalid assertion\n"
    "MPI_ERR_BAD_FILE: invalid file name\n"
    "MPI_ERR_BASE: invalid base address\n"
    "MPI_ERR_CONVERSION: a data conversion function failed\n"
    "MPI_ERR_DISP: invalid displacement\n"
    "MPI_ERR_DUP_DATAREP: the data representation exists already\n"
    "MPI_ERR_FILE_EXISTS: the file exists\n"
    "MPI_ERR_FILE_IN_USE: the file is in use\n"
    "MPI_ERR_FILE: invalid file handle\n"
    "MPI_ERR_INFO_KEY: invalid info key\n"
    "MPI_ERR_INFO_NOKEY: the info key is not set\n"
    "MPI_ERR_INFO_VALUE: invalid info value\n"
    "MPI_ERR_INFO: invalid info object\n"
    "MPI_ERR_IO: input or output failed\n"
    "MPI_ERR_KEYVAL: invalid attribute key\n"
    "MPI_ERR_LOCKTYPE: invalid lock type\n"
    "MPI_ERR_NAME: the service name is not published\n"
    "MPI_ERR_NO_MEM: out of memory\n"
    "MPI_ERR_NOT_SAME: the ranks' arguments differ\n"
    "MPI_ERR_NO_SPACE: no space is left\n"
    "MPI_ERR_NO_SUCH_FILE: the file does not exist\n"
    "MPI_ERR_PORT: invalid port name\n"
    "MPI_ERR_QUOTA: the quota is used up\n"
    "MPI_ERR_READ_ONLY: the file is read-only\n"
    "MPI_ERR_RMA_ATTACH: the memory cannot be attached\n"
    "MPI_ERR_RMA_CONFLICT: accesses to the window conflict\n"
    "MPI_ERR_RMA_RANGE: the target lies outside the window\n"
    "MPI_ERR_RMA_SHARED: the memory cannot be shared\n"
    "MPI_ERR_RMA_SYNC: one-sided calls are wrongly synchronised\n"
    "MPI_ERR_SERVICE: invalid service name\n"
    "MPI_ERR_SIZE: invalid size\n"
    "MPI_ERR_SPAWN: the processes could not be started\n"
    "MPI_ERR_UNSUPPORTED_DATAREP: unsupported data representation\n"
    "MPI_ERR_UNSUPPORTED_OPERATION: unsupported operation\n"
    "MPI_ERR_WIN: invalid window\n"
    "MPI_ERR_RMA_FLAVOR: the window is of the wrong flavour\n"
    "MPI_ERR_PROC_ABORTED: a process has aborted\n"
    "MPI_ERR_VALUE_TOO_LARGE: a value is too large to store\n"
    "MPI_ERR_SESSION: invalid session\n"
    "MPI_ERR_ERRHANDLER: invalid error handler\n"
    "MPI_ERR_ABI: the call does not suit this ABI\n";
constexpr ErrorCode class_count = code_of(ErrorClass::abi) + 1;
static_assert(std::count(class_texts.begin(), class_texts.end(), '\n') == class_count);

static_assert(class_count <= ErrorCodes::class_range);

bool is_predefined(ErrorCode code) { return code >= 0 && code < class_count; }

std::string_view predefined_text(ErrorCode code) {
  std::size_t start = 0;
  for (ErrorCode line = 0; line < code; ++line) start = class_texts.find('\n', start) + 1;
  return class_texts.substr(start, class_texts.find('\n', start) - start);
}

}  // namespace

bool ErrorCodes::exists(ErrorCode code) const {
  return is_predefined(code) || described_.contains(code) || find(code) != nullptr;
}

ErrorCode ErrorCodes::class_of(ErrorCode code) const {
  check_exists(code);
  return code <= last_predefined ? code % class_range : find(code)->error_class;
}

std::string_view ErrorCodes::text_of(ErrorCode code) const {
  check_exists(code);
  if (is_predefined(code)) return predefined_text(code);
  if (code <= last_predefined) return described_.at(code);
  const std::optional<std::string>& text = find(code)->text;
  return text ? std::string_view(*text) : "";
}

std::string ErrorCodes::name_of(ErrorCode code) {
  if (!is_predefined(code)) return fmt::format("error code {}", code);
  const std::string_view text = predefined_text(code);
  return std::string(text.substr(0, text.find(':')));
}

ErrorCode ErrorCodes::last_class() const {
  for (std::size_t index = added_.size(); index-- > 0;) {
    if (added_[index] && added_[index]->error_class == code_at(index)) return code_at(index);
  }
  return last_predefined;
}

ErrorCode ErrorCodes::describe(ErrorClass error_class, std::string_view message) {
  last_description_ = last_description_ % (last_predefined / class_range - 1) + 1;
  const ErrorCode code = code_of(error_class) + last_description_ * class_range;
  described_[code] = fmt::format("{}: {}", name_of(code_of(error_class)), message);
  return code;
}

ErrorCode ErrorCodes::add_class() {
  const ErrorCode code = code_at(added_.size());
  added_.emplace_back(Added{code, {}});
  return code;
}

ErrorCode ErrorCodes::add_code(ErrorCode error_class) {
  if (error_class == code_of(ErrorClass::success) || !exists(error_class) ||
      class_of(error_class) != error_class) {
    fail(ErrorClass::arg, "errorclass is {}, which is not an error class", error_class);
  }
  added_.emplace_back(Added{error_class, {}});
  return code_at(added_.size() - 1);
}

void ErrorCodes::set_text(ErrorCode code, std::string_view text) { added(code).text = text; }

void ErrorCodes::remove_class(ErrorCode error_class) {
  if (find(error_class) == nullptr || class_of(error_class) != error_class) {
    fail(ErrorClass::arg, "errorclass is {}, which is not from MPI_Add_error_class", error_class);
  }
  for (std::size_t index = 0; index < added_.size(); ++index) {
    if (added_[index] && added_[index]->error_class == error_class &&
        code_at(index) != error_class) {
      fail(ErrorClass::arg, "errorclass is {}, which still has the code {}; remove that first",
           error_class, code_at(index));
    }
  }
  remove(error_class);
}

void ErrorCodes::remove_code(ErrorCode code) {
  if (added(code).error_class == code) {
    fail(ErrorClass::arg, "errorcode is {}, which is a class; use MPI_Remove_error_class", code);
  }
  remove(code);
}

void ErrorCodes::remove_text(ErrorCode code) {
  if (!added(code).text) fail(ErrorClass::arg, "errorcode is {}, which has no string", code);
  added(code).text.reset();
}

ErrorCode ErrorCodes::code_at(std::size_t index) {
  return last_predefined + 1 + static_cast<ErrorCode>(index);
}

const ErrorCodes::Added* ErrorCodes::find(ErrorCode code) const {
  if (code < code_at(0) || code >= code_at(added_.size())) return nullptr;
  const std::optional<Added>& entry = added_[static_cast<std::size_t>(code - code_at(0))];
  return entry ? &*entry : nullptr;
}

ErrorCodes::Added& ErrorCodes::added(ErrorCode code) {
  const Added* entry = find(code);
  if (entry == nullptr) {
    fail(ErrorClass::arg, "errorcode is {}, which is not a code that the program added", code);
  }
  return const_cast<Added&>(*entry);
}

void ErrorCodes::check_exists(ErrorCode code) const {
  if (!exists(code)) fail(ErrorClass::arg, "errorcode is {}, which is not an error code", code);
}

void ErrorCodes::remove(ErrorCode code) {
  if (added(code).text) {
    fail(ErrorClass::arg, "error code {} still has a string; call MPI_Remove_error_string first",
         code);
  }
  added_[static_cast<std::size_t>(code - code_at(0))].reset();
  while (!added_.empty() && !added_.back()) added_.pop_back();
}

}  // namespace tutti::runtime
