#include "host/files/errors.hpp"

#include <system_error>

#include "base/error.hpp"

namespace tutti::host::posix {
namespace {

ErrorClass class_of(int number) {
  switch (number) {
    case ENOENT: return ErrorClass::no_such_file;
    case EEXIST: return ErrorClass::file_exists;
    case EACCES:
    case EPERM: return ErrorClass::access;
    case EROFS: return ErrorClass::read_only;
    case ENOSPC:
    case EFBIG: return ErrorClass::no_space;
    case EDQUOT: return ErrorClass::quota;
    case EISDIR:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG: return ErrorClass::bad_file;
    case EBUSY:
    case ETXTBSY: return ErrorClass::file_in_use;
    case ENOMEM: return ErrorClass::no_mem;
    case EFAULT: return ErrorClass::buffer;
    case ENOLCK:
    case ENOSYS:
    case EOPNOTSUPP:
    case ESPIPE: return ErrorClass::unsupported_operation;
    default: return ErrorClass::io;
  }
}

}  // namespace

void fail_with(int number) {
  throw Error(class_of(number), std::generic_category().message(number));
}

}  // namespace tutti::host::posix
