/* Whose images a volume serves. That is kept in a file beside it, which released volumes lack. */
#pragma once

#include "verify/image.h"

#define VOLUME_OWNER_FORMAT 1
#define VOLUME_OWNER_SUFFIX ".owner.json"

struct volume_owner {
    const char *name;        /* of the images; NULL if the volume was never claimed */
    struct strings builders; /* keys; or the digest of one image, if no key says `built` */
    bool is_shared;
};

/* An image that asks for a volume. */
struct volume_user {
    struct volume_owner as_owner;
    struct strings known_as; /* its digest, and each key that says `built` */
};

struct volume_user volume_user_of(struct arena *arena, const struct image *image,
                                  const struct policy *policy);

/* Pure. */
MUST_USE bool volume_owner_admit(const struct volume_owner *owner, const struct volume_user *user,
                                 const char *volume, struct error *err);

/* DISK is the path of the volume's file. Whoever writes must hold volume_lock_name(). */
MUST_USE bool volume_owner_read(struct arena *arena, const char *disk,
                                struct volume_owner *owner_out, struct error *err);
MUST_USE bool volume_owner_write(const char *disk, const struct volume_owner *owner,
                                 struct error *err);
MUST_USE bool volume_owner_remove(const char *disk, struct error *err);
