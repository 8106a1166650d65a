# A template to `include`. Set HUTCH_REPOSITORY and HUTCH_COMMIT to the hutch that you use, and give
# the environments builder and rebuilder a HUTCH_SIGNING_KEY each. HUTCH_EXPAND names the variables
# that your pip and npm files may use. The two jobs that sign belong on protected runners, which take
# no job from another branch; docs/ci.md says what else a runner needs.

.hutch:
  image: debian:12
  variables:
    XDG_CACHE_HOME: $CI_PROJECT_DIR/.hutch-cache
    HUTCH_SOURCES: "true"
    HUTCH_REGISTRY_USER: $CI_REGISTRY_USER
    HUTCH_REGISTRY_PASSWORD: $CI_REGISTRY_PASSWORD
  # Only downloads, which hutch checks against the lock whenever it reads them.
  cache:
    key: hutch-store
    paths: [.hutch-cache/hutch/store]
  before_script:
    - apt-get update -qq && apt-get install -qq ca-certificates git
    - git clone --quiet "$HUTCH_REPOSITORY" /opt/hutch
    - git -C /opt/hutch checkout --quiet "$HUTCH_COMMIT"
    - /opt/hutch/ci/setup /usr/local

hutch-lint:
  extends: .hutch
  stage: build
  cache: []
  script: /opt/hutch/ci/job lint
  artifacts:
    when: always
    paths: [hutch.sarif]

hutch-try:
  extends: .hutch
  stage: build
  rules:
    - if: $CI_COMMIT_BRANCH != $CI_DEFAULT_BRANCH
  script: /opt/hutch/ci/job build

hutch-build:
  extends: .hutch
  stage: build
  needs: [{job: hutch-lint, artifacts: false}]
  environment: {name: builder, action: prepare}
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script: HUTCH_REFERENCE=$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA /opt/hutch/ci/job build

# It takes no artifact, variable or cache from the build job, which could reach this job's key
# through any of them.
hutch-cosign:
  extends: .hutch
  stage: test
  needs: [{job: hutch-build, artifacts: false}]
  cache: []
  variables:
    XDG_CACHE_HOME: /var/cache/rebuilder # outside the checkout, whose files must not pass for results
  environment: {name: rebuilder, action: verify}
  rules:
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script: HUTCH_REFERENCE=$CI_REGISTRY_IMAGE:$CI_COMMIT_SHA /opt/hutch/ci/job cosign
