// Makes one TLS connection to itself for each line of the file that it is given, and prints "ok" or the error for each.
// A line names two directories, the server's and the client's. Each has ca.crt, and tls.crt and tls.key if it sends one.
import java.net.InetAddress;
import java.nio.file.*;
import java.security.*;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.*;
import java.util.concurrent.*;
import javax.net.ssl.*;

public class Handshakes {
  static final char[] PASSWORD = "unused".toCharArray();
  static final Map<String, SSLContext> contexts = new HashMap<>();

  static Certificate[] certificates(Path file) throws Exception {
    try (var stream = Files.newInputStream(file)) {
      return CertificateFactory.getInstance("X.509").generateCertificates(stream).toArray(new Certificate[0]);
    }
  }

  static SSLContext contextOf(String directory) throws Exception {
    if (contexts.containsKey(directory)) return contexts.get(directory);
    KeyStore keys = KeyStore.getInstance("PKCS12"), roots = KeyStore.getInstance("PKCS12");
    keys.load(null, null);
    roots.load(null, null);
    for (var root : certificates(Path.of(directory, "ca.crt"))) roots.setCertificateEntry("root" + roots.size(), root);
    if (Files.exists(Path.of(directory, "tls.crt"))) {
      var chain = certificates(Path.of(directory, "tls.crt"));
      var der = Base64.getMimeDecoder().decode(Files.readString(Path.of(directory, "tls.key")).replaceAll("-----.*-----", ""));
      var key = KeyFactory.getInstance(chain[0].getPublicKey().getAlgorithm()).generatePrivate(new PKCS8EncodedKeySpec(der));
      keys.setKeyEntry("tls", key, PASSWORD, chain);
    }
    var keyManagers = KeyManagerFactory.getInstance(KeyManagerFactory.getDefaultAlgorithm());
    keyManagers.init(keys, PASSWORD);
    var trustManagers = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trustManagers.init(roots);
    var context = SSLContext.getInstance("TLS");
    context.init(keyManagers.getKeyManagers(), trustManagers.getTrustManagers(), null);
    contexts.put(directory, context);
    return context;
  }

  static void connect(String server, String client, ExecutorService threads) throws Exception {
    var loopback = InetAddress.getByName("127.0.0.1");
    try (var listener = (SSLServerSocket) contextOf(server).getServerSocketFactory().createServerSocket(0, 1, loopback)) {
      listener.setNeedClientAuth(Files.exists(Path.of(client, "tls.crt")));
      var served = threads.submit(() -> {
        try (var socket = listener.accept()) {
          socket.setTcpNoDelay(true);
          socket.getOutputStream().write(1);
          return socket.getInputStream().read();
        }
      });
      try (var socket = (SSLSocket) contextOf(client).getSocketFactory().createSocket("127.0.0.1", listener.getLocalPort())) {
        var parameters = socket.getSSLParameters();
        parameters.setEndpointIdentificationAlgorithm("HTTPS");
        socket.setSSLParameters(parameters);
        socket.setTcpNoDelay(true);
        socket.getOutputStream().write(socket.getInputStream().read());
        if (served.get() != 1) throw new IllegalStateException("no byte came back");
        // The next connection is to verify the certificates again.
        socket.getSession().invalidate();
      }
    }
  }

  public static void main(String[] args) throws Exception {
    var threads = Executors.newCachedThreadPool();
    for (var line : Files.readAllLines(Path.of(args[0]))) {
      try {
        connect(line.split("\t")[0], line.split("\t")[1], threads);
        System.out.println("ok");
      } catch (Exception error) {
        System.out.println(error.toString().replace('\n', ' '));
      }
    }
    threads.shutdownNow();
  }
}
