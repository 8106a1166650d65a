/* The files that the gate gives the guest. The bundle is the image's own with the CA added. */
#pragma once

#define LINK_FOLDER "/run/hutch/"
#define LINK_CA_FILE "ca.pem"
#define LINK_CA_DER_FILE "ca.der"
#define LINK_CA_BUNDLE_FILE "ca-bundle.pem"
#define LINK_IDENTITY_FOLDER "identity/"
