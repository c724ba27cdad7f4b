#include "rpc/credentials.h"

#include <openssl/crypto.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "core/util/atomic_file.h"
#include "core/util/status.h"
#include "rpc/event_log.h"
#include "rpc/random_id.h"

namespace hornbeam {
namespace {

namespace fs = std::filesystem;

// gRPC starts to refuse metadata at 8 KB.
constexpr size_t kMaxTokenBytes = 4096;

std::array<unsigned char, 32> Sha256(std::string_view text) {
  std::array<unsigned char, 32> digest;
  SHA256(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return digest;
}

// gRPC reports a bad file only in its own log, and then as a failure to connect or to listen.
absl::Status CheckTlsFiles(const CredentialFiles& files) {
  const std::unique_ptr<SSL_CTX, decltype(&SSL_CTX_free)> context(SSL_CTX_new(TLS_method()),
                                                                  SSL_CTX_free);
  SSL_CTX_set_default_passwd_cb(context.get(), [](char*, int, int, void*) { return 0; });
  if (!files.tls_ca.empty() && SSL_CTX_load_verify_file(context.get(), files.tls_ca.c_str()) != 1) {
    return BadInput("--tls-ca ", files.tls_ca, " holds no certificate in PEM form");
  }
  if (files.tls_cert.empty()) return absl::OkStatus();
  if (SSL_CTX_use_certificate_chain_file(context.get(), files.tls_cert.c_str()) != 1) {
    return BadInput("--tls-cert ", files.tls_cert, " holds no usable certificate in PEM form");
  }
  if (SSL_CTX_use_PrivateKey_file(context.get(), files.tls_key.c_str(), SSL_FILETYPE_PEM) != 1 ||
      SSL_CTX_check_private_key(context.get()) != 1) {
    return BadInput("--tls-key ", files.tls_key, " is not the unencrypted PEM key of ",
                    files.tls_cert);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::string> ReadIfNamed(const std::string& path) {
  return path.empty() ? std::string() : ReadFile(path);
}

}  // namespace

absl::StatusOr<TlsFiles> ReadTlsFiles(const CredentialFiles& files) {
  if (files.tls_cert.empty() != files.tls_key.empty()) {
    return BadInput("--tls-cert and --tls-key go together");
  }
  TlsFiles tls;
  HB_ASSIGN_OR_RETURN(tls.cert, ReadIfNamed(files.tls_cert));
  HB_ASSIGN_OR_RETURN(tls.key, ReadIfNamed(files.tls_key));
  HB_ASSIGN_OR_RETURN(tls.ca, ReadIfNamed(files.tls_ca));
  if (!files.tls_cert.empty() || !files.tls_ca.empty()) HB_RETURN_IF_ERROR(CheckTlsFiles(files));
  return tls;
}

absl::StatusOr<std::string> UserPath(const char* variable, std::string_view fallback,
                                     std::string_view leaf) {
  if (const char* folder = std::getenv(variable); folder != nullptr && folder[0] == '/') {
    return (fs::path(folder) / "hornbeam" / leaf).string();
  }
  const char* home = std::getenv("HOME");
  if (home == nullptr || home[0] == '\0') {
    const passwd* user = getpwuid(getuid());
    if (user == nullptr) return BadInput("there is no home folder; set HOME or ", variable);
    home = user->pw_dir;
  }
  return (fs::path(home) / fallback / "hornbeam" / leaf).string();
}

absl::StatusOr<std::string> DefaultTokenFile() {
  return UserPath("XDG_CONFIG_HOME", ".config", "token");
}

absl::Status EnsureTokenFile(const std::string& path) {
  std::error_code ignored;  // Writing the file reports any fault in its folder.
  if (fs::exists(path, ignored)) return absl::OkStatus();
  const fs::path folder = fs::path(path).parent_path();
  fs::create_directories(folder.parent_path(), ignored);
  mkdir(folder.c_str(), 0700);
  const absl::Status written =
      WriteFile(path, RandomHex(32) + "\n", {.owner_only = true, .replace = false});
  return absl::IsAlreadyExists(written) ? absl::OkStatus() : written;
}

absl::StatusOr<std::vector<std::string>> ReadTokens(const std::string& path) {
  HB_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  std::vector<std::string> tokens;
  int number = 0;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    ++number;
    line = absl::StripAsciiWhitespace(line);
    if (line.empty() || line.starts_with('#')) continue;
    if (line.size() > kMaxTokenBytes || !std::ranges::all_of(line, absl::ascii_isgraph)) {
      return BadInput(path, " line ", number, ": a token is up to ", kMaxTokenBytes,
                      " printable ASCII characters with no space");
    }
    tokens.emplace_back(line);
  }
  if (tokens.empty()) return BadInput(path, " holds no token");
  return tokens;
}

absl::StatusOr<std::shared_ptr<TokenList>> TokenList::Open(const std::string& path) {
  auto list = std::make_shared<TokenList>();
  list->path_ = path;
  absl::MutexLock lock(list->mutex_);
  HB_RETURN_IF_ERROR(list->Load());
  if (struct stat file = {}; stat(path.c_str(), &file) == 0 && (file.st_mode & S_IROTH) != 0) {
    LogEvent("token_file_readable_by_all", {{"path", path}});
  }
  return list;
}

absl::Status TokenList::Load() {
  loaded_ = std::chrono::steady_clock::now();
  HB_ASSIGN_OR_RETURN(const std::vector<std::string> tokens, ReadTokens(path_));
  digests_.clear();
  for (const std::string& token : tokens) digests_.push_back(Sha256(token));
  return absl::OkStatus();
}

bool TokenList::Accepts(std::string_view offered) {
  const Digest digest = Sha256(offered);
  absl::MutexLock lock(mutex_);
  if (std::chrono::steady_clock::now() - loaded_ > std::chrono::seconds(1)) {
    // A file that is being replaced must not lock everyone out, so the last good list stays.
    const absl::Status loaded = Load();
    if (!loaded.ok() && !failing_) LogEvent("tokens_not_reloaded", {{"error", loaded.message()}});
    failing_ = !loaded.ok();
  }
  bool accepted = false;
  for (const Digest& known : digests_) {
    accepted |= CRYPTO_memcmp(known.data(), digest.data(), digest.size()) == 0;
  }
  return accepted;
}

}  // namespace hornbeam
