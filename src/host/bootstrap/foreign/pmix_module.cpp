// All calls of libpmix. It needs no C++ runtime.

#include "host/bootstrap/foreign/pmix_module.hpp"

#include <pmix.h>

#include <cstring>

namespace tutti::host::foreign {
namespace {

pmix_proc_t self;

const char* reason(pmix_status_t status) {
  return status == PMIX_SUCCESS ? nullptr : PMIx_Error_string(status);
}

/// Directives of these types own no memory.
pmix_info_t directive(const char* name, const pmix_value_t& value) {
  pmix_info_t info{};
  std::strncpy(info.key, name, PMIX_MAX_KEYLEN);
  info.value = value;
  return info;
}
pmix_info_t flag(const char* name) { return directive(name, {PMIX_BOOL, {.flag = true}}); }
pmix_info_t timeout(int seconds) {
  return directive(PMIX_TIMEOUT, {PMIX_INT, {.integer = seconds}});
}

/// The answer to one PMIx_Get.
class Lookup {
 public:
  Lookup(pmix_rank_t rank, const char* key, const pmix_info_t& info) {
    pmix_proc_t owner = self;
    owner.rank = rank;
    status_ = PMIx_Get(&owner, key, &info, 1, &value_);
  }
  Lookup(const Lookup&) = delete;
  Lookup& operator=(const Lookup&) = delete;
  ~Lookup() {
    if (value_ != nullptr) PMIX_VALUE_RELEASE(value_);
  }

  bool holds(pmix_data_type_t type) const {
    return status_ == PMIX_SUCCESS && value_ != nullptr && value_->type == type;
  }
  const pmix_value_t& value() const { return *value_; }
  const char* failure() const {
    return reason(status_ == PMIX_SUCCESS ? PMIX_ERR_TYPE_MISMATCH : status_);
  }

 private:
  pmix_value_t* value_ = nullptr;
  pmix_status_t status_;
};

/// From what the server sent on connecting, or 0. Asking it for more could wait for ever.
int job_number(pmix_rank_t rank, const char* key) {
  const Lookup lookup(rank, key, flag(PMIX_OPTIONAL));
  if (lookup.holds(PMIX_UINT32)) return static_cast<int>(lookup.value().data.uint32);
  return lookup.holds(PMIX_INT) ? lookup.value().data.integer : 0;
}

const char* connect(PmixModule::Job& job) {
  // With no server it makes a job of one, and says so by its status.
  if (const char* failure = reason(PMIx_Init(&self, nullptr, 0))) return failure;
  job = {.rank = static_cast<int>(self.rank),
         .size = job_number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE),
         .local_size = job_number(PMIX_RANK_WILDCARD, PMIX_LOCAL_SIZE),
         .app_number = job_number(self.rank, PMIX_APPNUM),
         .universe_size = job_number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE)};
  return nullptr;
}

void read_mapping(PmixModule::Reader reader, void* context) {
  const Lookup lookup(PMIX_RANK_WILDCARD, PMIX_ANL_MAP, flag(PMIX_OPTIONAL));
  const char* text = lookup.holds(PMIX_STRING) ? lookup.value().data.string : nullptr;
  if (text != nullptr) reader(context, text, std::strlen(text));
}

bool leave_mark(const char* key) {
  if (Lookup(self.rank, key, flag(PMIX_IMMEDIATE)).holds(PMIX_BOOL)) return false;
  pmix_value_t value{PMIX_BOOL, {.flag = true}};
  // A server that fails here fails the next fence too.
  if (PMIx_Put(PMIX_LOCAL, key, &value) == PMIX_SUCCESS) PMIx_Commit();
  return true;
}

const char* put(const char* key, const char* bytes, std::size_t size) {
  pmix_value_t value{};
  value.type = PMIX_BYTE_OBJECT;
  value.data.bo = {const_cast<char*>(bytes), size};  // PMIx_Put copies them.
  if (const char* failure = reason(PMIx_Put(PMIX_GLOBAL, key, &value))) return failure;
  return reason(PMIx_Commit());
}

// Collected data lies with each host's server, which saves a later get the trip to another host.
const char* fence() {
  const pmix_info_t collect = flag(PMIX_COLLECT_DATA);
  return reason(PMIx_Fence(nullptr, 0, &collect, 1));
}

const char* get(int rank, const char* key, PmixModule::Reader reader, void* context) {
  // Not PMIX_IMMEDIATE, under which PRRTE 3 does not find what ranks of other hosts have put.
  const Lookup lookup(static_cast<pmix_rank_t>(rank), key, timeout(120));
  if (!lookup.holds(PMIX_BYTE_OBJECT)) return lookup.failure();
  reader(context, lookup.value().data.bo.bytes, lookup.value().data.bo.size);
  return nullptr;
}

void finalize() { PMIx_Finalize(nullptr, 0); }

void abort(int status) { PMIx_Abort(status, "a rank has ended the job", nullptr, 0); }

}  // namespace

extern "C" [[gnu::visibility("default")]] const PmixModule tutti_pmix_1{
    connect, read_mapping, leave_mark, put, fence, get, finalize, abort};

}  // namespace tutti::host::foreign
