# The clients that need large images: Java, npm and gRPC. The driver is that of ../clients.
hutch: 1
name: toolchains
packages: [openjdk-21-jre-headless, npm, python3-grpcio, coreutils, dash]
allow: [shell, package-manager]
files:
  - {from: driver.py, to: /app/driver.py}
build:
  - packages: [openjdk-21-jdk-headless]
    files: [{from: Get.java, to: /src/Get.java}]
    # The store is as JDKs from other vendors have it: PKCS #12, with no password.
    run: |
      jdk=/usr/lib/jvm/java-21-openjdk-amd64/bin store=/out/opt/jdk/lib/security/cacerts
      mkdir -p /out/app "${store%/*}"
      $jdk/javac -d /out/app /src/Get.java
      $jdk/keytool -importcert -noprompt -keystore $store -storetype pkcs12 -storepass changeit \
        -J-Dkeystore.pkcs12.certProtectionAlgorithm=NONE -J-Dkeystore.pkcs12.macAlgorithm=NONE \
        -file "$(ls /usr/share/ca-certificates/mozilla/*.crt | head -n 1)"
command: [/usr/bin/python3, /app/driver.py]
workdir: /tmp
limits: {memory: 512MiB, io: 1GiB/s}
grants:
  web: {egress: ["web.test:443"]}
