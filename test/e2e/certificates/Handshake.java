// Usage: java Handshake.java PASSWORD TYPE KEYSTORE TRUSTSTORE [TYPE KEYSTORE TRUSTSTORE]...
// For each pair of files, makes a mutual TLS connection on loopback, and prints the certificate that both ends verified.
import java.io.*;
import java.net.InetAddress;
import java.security.KeyStore;
import java.util.Base64;
import java.util.concurrent.FutureTask;
import javax.net.ssl.*;

class Handshake {
  static KeyStore load(String type, String path, char[] password) throws Exception {
    var store = KeyStore.getInstance(type);
    store.load(new FileInputStream(path), password);
    return store;
  }

  static String peerOf(SSLSocket socket) throws Exception {
    socket.startHandshake();
    return Base64.getEncoder().encodeToString(socket.getSession().getPeerCertificates()[0].getEncoded());
  }

  public static void main(String[] args) throws Exception {
    var password = args[0].toCharArray();
    for (int i = 1; i < args.length; i += 3) {
      var keys = KeyManagerFactory.getInstance("PKIX");
      keys.init(load(args[i], args[i + 1], password), password);
      var trust = TrustManagerFactory.getInstance("PKIX");
      trust.init(load(args[i], args[i + 2], password));
      var context = SSLContext.getInstance("TLS");
      context.init(keys.getKeyManagers(), trust.getTrustManagers(), null);

      var loopback = InetAddress.getByName("127.0.0.1");
      var server = (SSLServerSocket) context.getServerSocketFactory().createServerSocket(0, 1, loopback);
      server.setNeedClientAuth(true);
      var accepted = new FutureTask<>(() -> peerOf((SSLSocket) server.accept()));
      new Thread(accepted).start();
      var client = (SSLSocket) context.getSocketFactory().createSocket(loopback, server.getLocalPort());
      var parameters = client.getSSLParameters();
      parameters.setEndpointIdentificationAlgorithm("HTTPS");
      client.setSSLParameters(parameters);
      System.out.println(peerOf(client) + " " + accepted.get());
    }
  }
}
