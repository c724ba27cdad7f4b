// Who may call a coordinator, and how the connection is protected.
#pragma once

#include <array>
#include <chrono>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/synchronization/mutex.h"

namespace hornbeam {

// Paths; each is empty where its flag was not given.
struct CredentialFiles {
  // One token a line. A caller sends the first; a coordinator accepts them all.
  std::string token_file;
  // This end's certificate and key, in PEM form.
  std::string tls_cert;
  std::string tls_key;
  // The authority that must have signed the other end's certificate.
  std::string tls_ca;
  // Let tokens and data leave this machine without TLS.
  bool insecure = false;
};

// The contents of the TLS files, checked.
struct TlsFiles {
  std::string cert;
  std::string key;
  std::string ca;
};
absl::StatusOr<TlsFiles> ReadTlsFiles(const CredentialFiles& files);

// `hornbeam/LEAF` under the folder that an XDG variable names, or else under `fallback` in the home
// folder.
absl::StatusOr<std::string> UserPath(const char* variable, std::string_view fallback,
                                     std::string_view leaf);
absl::StatusOr<std::string> DefaultTokenFile();

// Writes a new token that only this user can read, unless the file exists.
absl::Status EnsureTokenFile(const std::string& path);
// At least one. Errors never quote the file.
absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path);

// The tokens that a coordinator accepts. It reads their file again every second, so they can be
// rotated without a restart. Thread-safe.
class TokenList {
 public:
  static absl::StatusOr<std::shared_ptr<TokenList>> Open(const std::string& path);

  // Takes a time that does not depend on how much of a token `offered` has right.
  bool Accepts(std::string_view offered);

 private:
  using Digest = std::array<unsigned char, 32>;

  absl::Status Load() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  std::string path_;
  absl::Mutex mutex_;
  std::vector<Digest> digests_ ABSL_GUARDED_BY(mutex_);
  std::chrono::steady_clock::time_point loaded_ ABSL_GUARDED_BY(mutex_);
  bool failing_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace hornbeam
