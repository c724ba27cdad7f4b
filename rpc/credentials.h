// Who may call a coordinator, and how the connection is protected.
#pragma once

#include <string>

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
};

}  // namespace hornbeam
